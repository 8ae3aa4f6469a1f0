"""Turns the uploads and the reading controls into the table in use.

The table is read before the controls are drawn, so that they can show the guesses.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rpcore.dashboard import session
from rpcore.dashboard.forms import Form
from rpcore.dashboard.shelf import Inputs
from rpcore.dashboard.widgets import choose
from rpcore.dashboard.wording import READING, knobs_of
from rpcore.dashboard.workspace import (
    NEW_LABELS,
    NEW_ROWS,
    TABLE_FILES,
    Loaded,
    Upload,
    table_inputs,
)
from rpcore.data.dataset import Dataset
from rpcore.data.samples import GENERATORS, key_of, load_named
from rpcore.errors import InputError
from rpcore.reading.formats.counts import is_matrix_market
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.formats.parquet import is_parquet
from rpcore.reading.formats.spectra import spectrum_files
from rpcore.reading.formats.table import Format, Table
from rpcore.reading.options import FURTHER_FILES, LAYOUT, ReadOptions
from rpcore.reading.read import build_dataset, read_labels, read_table, read_test

_OF_A_SAMPLE = ("no_target", "exclude", "independent")
_OF_A_TARGET = ("target", "task", "more_targets", "covariates")
_SIGNS = {"sheet": "sheet", "matrix": "matrix", "separator": "encoding", "encoding": "encoding"}
"""Settings that only some formats have, each with the field of `Format` that is None in others."""
_LABELS_OF = {"data": "labels", "test": "test_labels", NEW_ROWS: NEW_LABELS}
_OF_LABELS = re.compile(r"label|meta(?!b|g)|pheno|clinical|annot|coldata|\.cls$", re.IGNORECASE)
_OF_A_MATRIX = re.compile(r"\.mtx|barcodes|features|genes", re.IGNORECASE)
_ENCODINGS = ("utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "cp850", "shift_jis", "gb18030")


def table_form(file: str, further: Collection[str]) -> Form:
    """Return an upload's form. Its values go by the file's name, so a mended file keeps them."""
    absent = {group for name, group in FURTHER_FILES.items() if name not in further}
    form = Form(
        {name: declared for name, declared in READING.items() if declared.group not in absent}, file
    )
    return _with_encodings(form)


def sample_form(name: str) -> Form:
    return Form({setting: READING[setting] for setting in _OF_A_SAMPLE}, name)


def new_rows_form(file: str, has_labels: bool) -> Form:
    groups = (LAYOUT, FURTHER_FILES["labels"]) if has_labels else (LAYOUT,)
    declared = {name: declared for name, declared in READING.items() if declared.group in groups}
    return _with_encodings(Form(declared, f"new rows in {file}"))


def applicable(form: Form) -> Form:
    """Omit the controls that describe a target, if there is to be none."""
    if form.values().get("no_target"):
        form.omit(_OF_A_TARGET)
    return form


def columns_named(form: Form) -> list[str]:
    """List the settings whose values are names of columns."""
    return [name for name, declared in form.declared.items() if declared.metavar == "COL"]


def suggest_columns(form: Form, columns: Sequence[str]) -> None:
    form.suggestions = dict.fromkeys([*columns_named(form), "long"], columns) | form.suggestions


def suggest_dataset(form: Form, dataset: Dataset) -> None:
    form.suggestions["exclude"] = list(dict.fromkeys(dataset.sample_names or ()))
    found = {
        "target": dataset.first_target,
        "task": dataset.task,
        "id_column": dataset.schema.name_column,
    }
    design = dataset.design
    factors = {"group": design.subjects, "batch": design.batch, "time": design.time}
    found |= {name: factor.name for name, factor in factors.items() if factor and factor.found}
    form.guesses |= {name: value for name, value in found.items() if value}


def suggest_layout(form: Form, found: Format, prefix: str = "") -> None:
    """Show a format's guesses in the controls. `prefix` is that of a further file's settings."""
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


def form_of(data: Loaded) -> Form:
    if data.uploads:
        return table_form(data.file, data.uploads)
    return sample_form(data.file)


def upload_form() -> Form:
    uploads = table_uploads()
    return applicable(table_form(uploads["data"].stamp.name, uploads))


def table_uploads() -> dict[str, Upload]:
    uploads = session.workspace().uploads
    return {name: uploads[name] for name in TABLE_FILES if name in uploads}


def load() -> Loaded | None:
    """Put what the Data page asks for in use. If it is refused, the table in use stays."""
    workspace = session.workspace()
    workspace.refusal = ""
    try:
        return _load(workspace.sample)
    except InputError as error:
        workspace.refusal = error.message
        raise


def catch_up() -> None:
    """Do as `load` does, from a callback or from another page."""
    with suppress(InputError):  # the workspace keeps the refusal, and the page shows it
        load()


def cells_of_table(options: ReadOptions) -> Table:
    """Parse the table, which is slow, and so not repeated when only the columns' roles change."""
    workspace = session.workspace()
    file = workspace.uploads["data"]
    how = replace(options.for_table(), no_target=options.no_target)  # which lets it be sampled
    return workspace.memo("cells", (file.stamp, how), lambda: read_table(file.source, how))


def cells_of_labels(options: ReadOptions) -> Table:
    workspace, table = session.workspace(), cells_of_table(options)
    file, key = workspace.uploads["labels"], (workspace.uploads["data"].stamp, options)
    return workspace.memo(
        "labels", (file.stamp, *key), lambda: read_labels(file.source, table, options)
    )


def take(name: str, files: Sequence[InputFile]) -> None:
    """Take the new files of one of the table's uploaders."""
    workspace, arrived = session.workspace(), by_role(name, files)
    held = {role: workspace.uploads.get(role) for role in arrived if role != "data"}
    for role, old in held.items():
        if old and old.stamp.name != arrived[role].stamp.name:
            _forget(role)
    # Any call to Streamlit may end the script for a rerun, so none comes between the files.
    for role, new in arrived.items():
        workspace.hold(role, new)
    workspace.sample = None


def by_role(name: str, files: Sequence[InputFile]) -> dict[str, Upload]:
    """Part the files of one uploader into its table and any labels that came with it."""
    labels = _labels_among(files) if name in _LABELS_OF else None
    arrived = {name: Upload.of([file for file in files if file is not labels], name)}
    return arrived | ({_LABELS_OF[name]: Upload.of([labels])} if labels else {})


def _labels_among(files: Sequence[InputFile]) -> InputFile | None:
    """Find the labels among files that were chosen together: by their name, else by their size."""
    together = InputFile.from_parts(files)
    if len(spectra := spectrum_files(together)) > 1:
        others = [file for file in files if file not in spectra]
        named = [file for file in others if _OF_LABELS.search(file.name)] or others
        return named[0] if len(named) == 1 else None
    if is_matrix_market(together):
        others = [file for file in files if not _OF_A_MATRIX.search(file.name)]
        return others[0] if len(files) > 1 and len(others) == 1 else None
    named = [file for file in files if _OF_LABELS.search(file.name)]
    if len(files) > 1 and len(named) == 1:
        return named[0]
    if len(files) == 2 and not all(map(is_parquet, files)):
        return min(files, key=lambda file: file.size)
    return None


def remove(name: str) -> None:
    """Remove a table with its further files, or a further file with the choices about it."""
    workspace, uploads = session.workspace(), table_uploads()
    data = workspace.data
    if name != "data" and data and data.inputs["data"] == uploads["data"].stamp:
        in_use = data.uploads.get(name)
        if in_use and in_use.stamp != uploads[name].stamp:  # the refused file had replaced this
            go_back()
            return
    _forget(name)
    workspace.refusal = ""
    if name == "data" and data:
        if data.uploads.get("data") and data.uploads["data"].stamp == uploads["data"].stamp:
            workspace.use(None)
        elif not workspace.sample:
            go_back()


def _forget(name: str) -> None:
    if name != "data":
        _clear_choices_about(name)
    session.workspace().forget(name)


def set_sample(name: str, inputs: Inputs) -> None:
    """Set the controls of a bundled or generated table, from a callback."""
    sample_form(name).set(inputs)
    if (key := key_of(name)) in GENERATORS:
        for knob, value in knobs_of(name).items():
            choose(f"{knob.name} of {key}", value)


def go_back() -> None:
    """Set the Data page as it was when the table in use was read."""
    workspace = session.workspace()
    if not (data := workspace.data):
        return
    if data.uploads or not workspace.sample:  # an upload that waits behind a sample stays
        for name, held in table_uploads().items():
            if held is not data.uploads.get(name):
                workspace.forget(name)
        workspace.uploads |= data.uploads
        if data.uploads and workspace.set_aside_from == data.uploads["data"].stamp:
            workspace.set_aside = {}
    workspace.sample, workspace.refusal = None if data.uploads else data.file, ""
    if data.uploads:
        form_of(data).set(data.inputs)
    else:
        set_sample(data.file, data.inputs)


def exclude(positions: Sequence[int], of: Dataset | None = None) -> None:
    """Leave out the samples at these positions of the table in use, from a callback.

    Nothing happens if that is no longer the table `of` which they were picked.
    """
    if (data := session.workspace().data) and (of is None or of is data.dataset):
        go_back()
        rows = np.flatnonzero(np.isin(data.dataset.given_positions, positions))
        form_of(data).add("exclude", tuple(map(data.dataset.name_of_row, rows.tolist())))
        catch_up()


def start_afresh() -> None:
    """Keep the table, and drop its further files and all choices about it."""
    workspace = session.workspace()
    form = table_form(workspace.uploads["data"].stamp.name, FURTHER_FILES)
    form.set(dict.fromkeys(form.declared))
    for name in FURTHER_FILES:
        workspace.forget(name)


def _clear_choices_about(name: str) -> None:
    form = upload_form()
    cleared = dict.fromkeys(form.names_in(FURTHER_FILES[name]))
    if name == "labels":
        with suppress(InputError):
            options = ReadOptions(**form.values())
            gone = {*cells_of_labels(options).columns} - {*cells_of_table(options).columns}
            for setting in columns_named(form):
                value = getattr(options, setting)
                if isinstance(value, tuple):
                    cleared[setting] = [column for column in value if column not in gone]
                elif value in gone:
                    cleared[setting] = None
    form.set(cleared)


def _load(name: str | None) -> Loaded | None:
    if name:
        options = ReadOptions(**sample_form(name).values())
        return _use(name, {}, options, lambda: named_data(name, options))
    if not (uploads := table_uploads()):
        return None
    options = ReadOptions(**upload_form().values())
    return _use(uploads["data"].stamp.name, uploads, options, lambda: _read(uploads, options))


def _use(
    file: str, uploads: Mapping[str, Upload], options: ReadOptions, read: Callable[[], Loaded]
) -> Loaded:
    workspace, inputs = session.workspace(), table_inputs(file, uploads, options)
    if workspace.data is None or workspace.data.inputs != inputs:
        workspace.use(workspace.memo("data", tuple(inputs.values()), read))
        session.workspaces().trim()
    assert workspace.data
    return workspace.data


def _read(uploads: Mapping[str, Upload], options: ReadOptions) -> Loaded:
    sources = {name: held.source for name, held in uploads.items()}
    labels = sources.get("labels")
    dataset = build_dataset(cells_of_table(options), options, labels)
    data = Loaded(dataset, sources["data"].name, options, uploads)
    if "test" not in sources:
        return data
    test = read_test(sources["test"], dataset, options, sources.get("test_labels", labels))
    return replace(data, test=test)


_AS_IT_IS = ReadOptions()


def named_data(name: str, options: ReadOptions = _AS_IT_IS) -> Loaded:
    return Loaded(
        load_named(name, options.exclude, options.no_target, options.independent), name, options
    )
