"""How long work tells whoever is watching."""


class Progress:
    """Silent. A display overrides these, which only the coordinating thread calls."""

    def stage(self, description: str, total: int | None = None) -> None:
        """A new stretch of work begins."""

    def advance(self, outcome: str, subject: str) -> None:
        """One job is done."""
