"""The controls of `ReadOptions`: every guess about an uploaded table can be overridden.

The table is read before the controls are drawn, so that they can show the guesses.
"""

from collections.abc import Collection, Sequence

from rpcore.dashboard.forms import Form
from rpcore.dashboard.labels import READING
from rpcore.data.dataset import Dataset
from rpcore.reading.formats.table import Format
from rpcore.reading.options import FURTHER_FILES, LAYOUT

_OF_A_SAMPLE = ("no_target", "exclude")
_OF_A_TARGET = ("target", "task")
_SIGNS = {"sheet": "sheet", "matrix": "matrix", "separator": "encoding", "encoding": "encoding"}
"""Settings that only some formats have, each with the field of `Format` that is None in others."""
_ENCODINGS = ("utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "cp850", "shift_jis", "gb18030")


def table_form(file: str, further: Collection[str]) -> Form:
    """The values go by the file's name, so that a mended file keeps them."""
    absent = {group for name, group in FURTHER_FILES.items() if name not in further}
    form = Form({name: own for name, own in READING.items() if own.group not in absent}, file)
    return _with_encodings(form)


def sample_form(name: str) -> Form:
    return Form({own: READING[own] for own in _OF_A_SAMPLE}, name)


def new_rows_form(file: str) -> Form:
    declared = {name: own for name, own in READING.items() if own.group == LAYOUT}
    return _with_encodings(Form(declared, f"new rows in {file}"))


def applicable(form: Form) -> Form:
    """Without a target, the controls that describe one go, and keep their values for later."""
    if form.values().get("no_target"):
        form.omit(_OF_A_TARGET)
    return form


def columns_named(form: Form) -> list[str]:
    """The settings whose values are names of columns."""
    return [name for name, own in form.declared.items() if own.metavar == "COL"]


def suggest_columns(form: Form, columns: Sequence[str]) -> None:
    form.suggestions = dict.fromkeys(columns_named(form), columns) | form.suggestions


def suggest_dataset(form: Form, dataset: Dataset) -> None:
    form.suggestions["exclude"] = list(dict.fromkeys(dataset.sample_names or ()))
    found = {
        "target": dataset.target,
        "task": dataset.task,
        "id_column": dataset.schema.name_column,
    }
    form.guesses |= {name: value for name, value in found.items() if value}


def suggest_layout(form: Form, found: Format, prefix: str = "") -> None:
    """`prefix` is that of a further file's settings."""
    form.suggestions[prefix + "sheet"] = found.sheets
    idle = (prefix + name for name, sign in _SIGNS.items() if getattr(found, sign) is None)
    form.omit(name for name in idle if name not in form.changed())
    form.guesses |= {
        prefix + name: value
        for name, value in vars(found).items()
        if prefix + name in form.declared and value is not None
    }


def _with_encodings(form: Form) -> Form:
    form.suggestions |= {name: _ENCODINGS for name in form.declared if name.endswith("encoding")}
    return form
