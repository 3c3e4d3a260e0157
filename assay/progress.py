"""How long work tells whoever is watching."""


class Progress:
    """Silent. A display overrides these, which only the coordinating thread calls."""

    def stage(self, description: str, total: int | None = None) -> None:
        """A new stretch of work begins."""

    def advance(self, outcome: str, subject: str) -> None:
        """One job is done."""

    def spent(self, dollars: float) -> None:
        """The running total of what model calls have cost."""

    def note(self, message: str) -> None:
        """Something that the user should read."""
