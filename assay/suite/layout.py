"""Where everything is in a suite's folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / "suite.json"

    @property
    def unfinished(self) -> Path:
        return self.folder / "mining.json"

    @property
    def attributes(self) -> Path:
        return self.folder / ".gitattributes"

    @property
    def tasks(self) -> Path:
        return self.folder / "tasks"

    @property
    def objects(self) -> Path:
        return self.folder / "objects"

    @property
    def verdicts(self) -> Path:
        return self.folder / "verdicts"

    def verdict(self, commit: str) -> Path:
        return self.verdicts / f"{commit}.json"

    def lock(self, key: str) -> Path:
        return self.folder / "environments" / f"{key}.json"

    def image(self, key: str) -> Path:
        return self.folder / "environments" / f"{key}.image.json"

    def yield_report(self, extension: str = "json") -> Path:
        return self.folder / f"yield.{extension}"
