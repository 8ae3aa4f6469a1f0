"""Declares the user's overrides of what would otherwise be guessed."""

from dataclasses import dataclass, replace
from typing import Any

from rpcore.declarations import check, declares, setting
from rpcore.errors import InputError, require
from rpcore.messages import Message, mention, worded

SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}
LAYOUT, COLUMNS = "Layout", "Columns"
FURTHER_FILES = {
    "labels": "Labels file",
    "test": "Validation file",
    "test_labels": "Validation labels",
}
"""The prefix of each further file's layout settings, and the group that they stand in."""
_COLUMN = {"group": COLUMNS, "metavar": "COL"}
_LAYOUT: dict[str, dict[str, Any]] = {
    "sheet": {"label": "Sheet", "help": "A workbook's sheet, by name or by position from 1."},
    "separator": {
        "label": "Separator",
        "help": "One character, or comma, semicolon, tab, pipe, or space for any run of blanks.",
        "words": {name: mark for mark, name in SEPARATOR_NAMES.items()},
    },
    "decimal": {
        "label": "Decimal mark",
        "help": "Point or comma.",
        "choices": {".": "Point", ",": "Comma"},
        "words": {"point": ".", "comma": ","},
    },
    "encoding": {"label": "Encoding", "help": "Such as utf-8, cp1252 or shift_jis."},
    "header": {"label": "Header", "help": "Whether the first row holds names."},
    "skip_lines": {"label": "Title lines", "help": "Lines to skip above the table.", "least": 0},
    "samples_in_columns": {
        "label": "Samples are in",
        "help": "Rows or columns.",
        "choices": {False: "Rows", True: "Columns"},
        "words": {"rows": False, "columns": True},
    },
}
"""The settings that each file has of its own."""


def _layout(name: str, file: str | None = None) -> Any:
    declared = dict(_LAYOUT[name], group=LAYOUT)
    flag = name.removesuffix("_columns")
    if file:
        title, flag = FURTHER_FILES[file], f"{file}_{flag}"
        declared |= {"group": title, "label": f"{declared['label']} ({title.lower()})"}
    return setting(None, **declared, flag="--" + flag.replace("_", "-"))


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
    more_targets: tuple[str, ...] = setting(
        (),
        "Further targets",
        "More quantities to predict from the same reduction.",
        flag="--target",
        continues="target",
        **_COLUMN,
    )
    no_target: bool = setting(
        False, "No target", "Predict nothing: keep each row's neighbours instead.", group=COLUMNS
    )
    group: str | None = setting(
        None, "Group by", "Rows with one value stay on one side of every split.", **_COLUMN
    )
    group_stems: bool | None = setting(
        None,
        "Group by stems",
        "Whether ids such as 309_1 and 309_2 form one group. By default, if nearly all differ.",
        group=COLUMNS,
    )
    time: str | None = setting(
        None, "Time column", "Train on earlier rows and test on later ones.", **_COLUMN
    )
    batch: str | None = setting(
        None,
        "Batch",
        "The plate, run, site or instrument of each row. A signal must reach beyond it.",
        **_COLUMN,
    )
    covariates: tuple[str, ...] = setting(
        (),
        "Covariates",
        "What is known anyway, such as age and sex. The table must add to these.",
        flag="--covariate",
        **_COLUMN,
    )
    independent: bool = setting(
        False,
        "Rows are independent",
        "Take no groups, time order or batches unasked.",
        group=COLUMNS,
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
        (),
        "Use anyway",
        "Columns to use although they look like ids, dates, batches, leaks or codes for missing.",
        **_COLUMN,
    )
    categorical: tuple[str, ...] = setting(
        (), "Read as categories", "Columns whose numbers are codes.", **_COLUMN
    )
    numeric: tuple[str, ...] = setting(
        (), "Read as numbers", "Columns of numbers with some text among them.", **_COLUMN
    )
    exclude: tuple[str, ...] = setting(
        (),
        "Exclude samples",
        "Samples to leave out: by name, or by the row number in a message if they have none.",
        group=COLUMNS,
        metavar="SAMPLE",
    )
    missing: tuple[str, ...] = setting(
        (),
        "Also missing",
        "Further spellings of a missing value, such as -999.",
        group=LAYOUT,
        metavar="TEXT",
    )
    sheet: str | None = _layout("sheet")
    separator: str | None = _layout("separator")
    decimal: str | None = _layout("decimal")
    encoding: str | None = _layout("encoding")
    header: bool | None = _layout("header")
    skip_lines: int | None = _layout("skip_lines")
    samples_in_columns: bool | None = _layout("samples_in_columns")
    plain: bool = setting(
        False,
        "Plain table",
        "Ignore the marks of known tools and long tables, and keep what looks like annotation.",
        group=LAYOUT,
    )
    long: tuple[str, ...] = setting(
        (),
        "Long table",
        "Where each row holds one value, the columns of the sample, the feature and the value.",
        group=LAYOUT,
        metavar=("SAMPLE", "FEATURE", "VALUE"),
    )
    sample_columns: str | None = setting(
        None,
        "Sample columns",
        "Where each sample has several columns, text in the headings of those to use, like iBAQ.",
        group=LAYOUT,
        metavar="TEXT",
    )
    matrix: str | None = setting(
        None,
        "Matrix",
        "The array of an npz file, layer or obsm entry of an h5ad file, or column of vectors "
        "that holds the features.",
        group=LAYOUT,
        metavar="NAME",
    )

    labels_id_column: str | None = setting(
        None,
        "Sample names (labels file)",
        "The column of the labels file that names the samples.",
        group=FURTHER_FILES["labels"],
        metavar="COL",
        flag="--labels-id",
    )
    labels_sheet: str | None = _layout("sheet", "labels")
    labels_separator: str | None = _layout("separator", "labels")
    labels_decimal: str | None = _layout("decimal", "labels")
    labels_encoding: str | None = _layout("encoding", "labels")
    labels_header: bool | None = _layout("header", "labels")
    labels_skip_lines: int | None = _layout("skip_lines", "labels")
    labels_samples_in_columns: bool | None = _layout("samples_in_columns", "labels")

    test_sheet: str | None = _layout("sheet", "test")
    test_separator: str | None = _layout("separator", "test")
    test_decimal: str | None = _layout("decimal", "test")
    test_encoding: str | None = _layout("encoding", "test")
    test_header: bool | None = _layout("header", "test")
    test_skip_lines: int | None = _layout("skip_lines", "test")
    test_samples_in_columns: bool | None = _layout("samples_in_columns", "test")

    test_labels_sheet: str | None = _layout("sheet", "test_labels")
    test_labels_separator: str | None = _layout("separator", "test_labels")
    test_labels_decimal: str | None = _layout("decimal", "test_labels")
    test_labels_encoding: str | None = _layout("encoding", "test_labels")
    test_labels_header: bool | None = _layout("header", "test_labels")
    test_labels_skip_lines: int | None = _layout("skip_lines", "test_labels")
    test_labels_samples_in_columns: bool | None = _layout("samples_in_columns", "test_labels")

    def __post_init__(self) -> None:
        check(self)
        for prefix in ("", *(f"{file}_" for file in FURTHER_FILES)):
            _check_separator(prefix + "separator", getattr(self, prefix + "separator"))
            _check_encoding(prefix + "encoding", getattr(self, prefix + "encoding"))
        require(
            len(self.long) in (0, 3),
            Message("{} takes three columns: sample, feature and value.", mention("long")),
        )
        require(
            not (self.long and self.samples_in_columns),
            Message(
                "Give {} or {}, not both.", mention("long"), mention("samples_in_columns", True)
            ),
        )
        for name in ("target", "more_targets", "task", "covariates"):
            require(
                not (self.no_target and getattr(self, name)),
                Message("Give {} or {}, not both.", mention(name), mention("no_target", True)),
            )

    def for_table(self) -> "ReadOptions":
        """Keep only the options that say how the file is laid out, by which a table is cached."""
        names = (*_LAYOUT, "plain", "long", "sample_columns", "matrix")
        return ReadOptions(**{name: getattr(self, name) for name in names})

    def for_labels(self) -> "ReadOptions":
        """Return the layout of the labels file, which inherits only the table's encoding."""
        return replace(ReadOptions(encoding=self.encoding), **self._layout_of("labels"))

    def for_test(self) -> "ReadOptions":
        """Return the validation file's options and its labels': the table's, unless overridden."""
        labels = {f"labels_{name}": value for name, value in self._layout_of("test_labels").items()}
        return replace(self, **self._layout_of("test"), **labels)

    def _layout_of(self, file: str) -> dict[str, Any]:
        given = {name: getattr(self, f"{file}_{name}") for name in _LAYOUT}
        return {name: value for name, value in given.items() if value is not None}


def of_file(text: str, file: str) -> str:
    """Make a message about one of the `FURTHER_FILES` mention that file's layout settings."""

    def reword(name: str, value: Any) -> str:
        if file == "test" and name.removeprefix("labels_") in _LAYOUT:
            return mention(f"test_{name}", value)
        return mention(f"{file}_{name}" if name in _LAYOUT else name, value)

    return worded(text, reword)


def _check_separator(name: str, separator: str | None) -> None:
    require(
        separator is None
        or (len(separator) == 1 and separator.isascii() and separator not in '"\r\n'),
        Message(
            "{} is one ASCII character or one of {}, not {!r}.",
            mention(name),
            ", ".join(SEPARATOR_NAMES.values()),
            separator,
        ),
    )


def _check_encoding(name: str, encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            Message(
                "{} is unknown. Try utf-8, cp1252, cp1251 or shift_jis.", mention(name, encoding)
            )
        ) from None
