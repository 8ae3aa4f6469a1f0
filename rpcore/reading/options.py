"""The user's overrides of what would otherwise be guessed."""

from dataclasses import dataclass

from rpcore.errors import InputError, require

SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}
_MARKS = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t", "point": "."}


@dataclass(frozen=True)
class ReadOptions:
    """None means "guess". Columns are named as `Table.columns` has them."""

    target: str | None = None
    task: str | None = None
    group: str | None = None
    time: str | None = None
    id_column: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    """Columns to use although they look like ids, dates or constants."""
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Further spellings of "missing", such as a sentinel."""
    sheet: str | None = None
    """A sheet's name, or its position from 1."""
    separator: str | None = None
    """One character, or its name in `SEPARATOR_NAMES`. A space stands for any run of blanks."""
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    samples_in_columns: bool | None = None

    def __post_init__(self) -> None:
        for name in ("drop", "keep", "categorical", "numeric", "missing"):
            given = getattr(self, name) or ()
            values = (given,) if isinstance(given, str) else tuple(map(str, given))
            object.__setattr__(self, name, values)
        for name in ("separator", "decimal"):
            object.__setattr__(self, name, _MARKS.get(getattr(self, name), getattr(self, name)))
        require(
            self.task in (None, "classification", "regression"),
            f"--task is classification or regression, not {self.task!r}.",
        )
        require(
            self.separator is None
            or (len(self.separator.encode()) == 1 and self.separator not in '"\r\n'),
            f"--separator is one ASCII character or one of {', '.join(SEPARATOR_NAMES.values())}, "
            f"not {self.separator!r}.",
        )
        require(self.decimal in (None, ".", ","), f"--decimal is . or , and not {self.decimal!r}.")
        require((self.skip_lines or 0) >= 0, f"--skip-lines is 0 or more, not {self.skip_lines}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try utf-8, cp1252, cp1251 or shift_jis."
            ) from None

    def for_table(self) -> "ReadOptions":
        """Only the options that say how the file is laid out: a key for caching `read_table`."""
        return ReadOptions(
            sheet=self.sheet,
            separator=self.separator,
            decimal=self.decimal,
            encoding=self.encoding,
            header=self.header,
            skip_lines=self.skip_lines,
            samples_in_columns=self.samples_in_columns,
        )
