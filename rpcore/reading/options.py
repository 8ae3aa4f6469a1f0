"""The user's overrides of what would otherwise be guessed."""

from dataclasses import dataclass

from rpcore.declarations import check, declares, setting
from rpcore.errors import InputError, require
from rpcore.mentions import mention

SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}
LAYOUT, COLUMNS = "Layout", "Columns"
_COLUMN = {"group": COLUMNS, "metavar": "COL"}


@declares
@dataclass(frozen=True)
class ReadOptions:
    """None means "guess". Columns are named as `Table.columns` has them."""

    target: str | None = setting(
        None, "Target", "What to predict; a row, if samples are in columns.", **_COLUMN
    )
    task: str | None = setting(
        None,
        "Task",
        "Whether the target holds classes or a quantity.",
        group=COLUMNS,
        choices={"classification": "Classification", "regression": "Regression"},
    )
    group: str | None = setting(
        None, "Group by", "Rows with one value stay on one side of every split.", **_COLUMN
    )
    time: str | None = setting(
        None, "Time column", "Train on earlier rows and test on later ones.", **_COLUMN
    )
    id_column: str | None = setting(
        None,
        "Sample names",
        "The column that names the samples.",
        group=LAYOUT,
        metavar="COL",
        flag="--id",
    )
    drop: tuple[str, ...] = setting((), "Drop columns", "Columns to leave out.", **_COLUMN)
    keep: tuple[str, ...] = setting(
        (), "Use anyway", "Columns to use although they look like ids or dates.", **_COLUMN
    )
    categorical: tuple[str, ...] = setting(
        (), "Read as categories", "Columns whose numbers are codes.", **_COLUMN
    )
    numeric: tuple[str, ...] = setting(
        (), "Read as numbers", "Columns of numbers with some text among them.", **_COLUMN
    )
    missing: tuple[str, ...] = setting(
        (),
        "Also missing",
        "Further spellings of a missing value, such as -999.",
        group=LAYOUT,
        metavar="TEXT",
    )
    sheet: str | None = setting(
        None, "Sheet", "A workbook's sheet, by name or by position from 1.", group=LAYOUT
    )
    separator: str | None = setting(
        None,
        "Separator",
        "One character, or comma, semicolon, tab, pipe, or space for any run of blanks.",
        group=LAYOUT,
        words={name: mark for mark, name in SEPARATOR_NAMES.items()} | {"\\t": "\t"},
    )
    decimal: str | None = setting(
        None,
        "Decimal mark",
        "Point or comma.",
        group=LAYOUT,
        choices={".": "Point", ",": "Comma"},
        words={"point": ".", "comma": ","},
    )
    encoding: str | None = setting(
        None, "Encoding", "Such as utf-8, cp1252 or shift_jis.", group=LAYOUT
    )
    header: bool | None = setting(
        None, "Header", "Whether the first row holds names.", group=LAYOUT
    )
    skip_lines: int | None = setting(
        None, "Title lines", "Lines to skip above the table.", group=LAYOUT, least=0
    )
    samples_in_columns: bool | None = setting(
        None,
        "Samples are in",
        "Rows or columns.",
        group=LAYOUT,
        choices={False: "Rows", True: "Columns"},
        words={"rows": False, "columns": True},
        flag="--samples-in",
    )

    def __post_init__(self) -> None:
        check(self)
        require(
            self.separator is None
            or (len(self.separator.encode()) == 1 and self.separator not in '"\r\n'),
            f"{mention('separator')} is one ASCII character or one of "
            f"{', '.join(SEPARATOR_NAMES.values())}, not {self.separator!r}.",
        )
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"{mention('encoding', self.encoding)} is unknown. Try utf-8, cp1252, cp1251 or "
                "shift_jis."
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
