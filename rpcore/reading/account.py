"""The notes and warnings that gather while a table is read."""

from dataclasses import dataclass, field


@dataclass
class Account:
    notes: list[str] = field(default_factory=list)
    """What was done."""
    warnings: list[str] = field(default_factory=list)
    """What may make the scores wrong."""

    def include(self, other: "Account", file: str = "") -> None:
        """Add another account, naming its file if that is not the main one."""
        prefix = f"{file}: " if file else ""
        self.notes += [prefix + note for note in other.notes]
        self.warnings += [prefix + warning for warning in other.warnings]
