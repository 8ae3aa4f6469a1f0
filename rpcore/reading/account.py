"""The notes and warnings that gather while a table is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rpcore.errors import InputError
from rpcore.reading.options import of_file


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

    def about(self, file: str) -> "Account":
        """As the account of a further file, which has layout settings of its own."""
        return self.reworded(lambda text: of_file(text, file))

    def reworded(self, reword: Callable[[str], str]) -> "Account":
        return Account(list(map(reword, self.notes)), list(map(reword, self.warnings)))


@contextmanager
def refusals_reworded(reword: Callable[[str], str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(reword(error.message)) from None
