"""From the uploads and the reading controls to the table in use."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from rpcore.dashboard import reading_form, session
from rpcore.dashboard.forms import Form
from rpcore.dashboard.runs import named_data
from rpcore.dashboard.workspace import TABLE_FILES, Loaded, Upload, table_inputs
from rpcore.errors import InputError
from rpcore.reading.options import FURTHER_FILES, ReadOptions
from rpcore.reading.read import Table, build_dataset, read_labels, read_table, read_test


def form_of(data: Loaded) -> Form:
    if data.uploads:
        return reading_form.table_form(data.file, data.uploads)
    return reading_form.sample_form(data.file)


def upload_form() -> Form:
    uploads = table_uploads()
    return reading_form.applicable(reading_form.table_form(uploads["data"].stamp.name, uploads))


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


def cells_of_table(options: ReadOptions) -> Table:
    """Parsing is the slow step, so it is not repeated when only the columns' roles change."""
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


def take(name: str, new: Upload) -> None:
    """A new file in one of the table's uploaders."""
    workspace = session.workspace()
    old = workspace.uploads.get(name)
    if name != "data" and old and old.stamp.name != new.stamp.name:
        remove(name)
    workspace.hold(name, new)
    workspace.sample = None


def remove(name: str) -> None:
    """A table takes its further files with it, and a further file the choices about it."""
    workspace, uploads = session.workspace(), table_uploads()
    if name != "data":
        _clear_choices_about(name)
    workspace.forget(name)
    data, workspace.refusal = workspace.data, ""
    if name == "data" and data:
        if data.uploads.get("data") and data.uploads["data"].stamp == uploads["data"].stamp:
            workspace.use(None)
        elif not workspace.sample:
            go_back()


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
    workspace.sample, workspace.refusal = None if data.uploads else data.file, ""
    form_of(data).set(data.inputs)


def use_set_aside() -> None:
    workspace = session.workspace()
    workspace.uploads |= workspace.set_aside
    workspace.set_aside = {}


def start_afresh() -> None:
    """Keep the table, and drop its further files and all choices about it."""
    workspace = session.workspace()
    form = reading_form.table_form(workspace.uploads["data"].stamp.name, FURTHER_FILES)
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
            for setting in reading_form.columns_named(form):
                value = getattr(options, setting)
                if isinstance(value, tuple):
                    cleared[setting] = [own for own in value if own not in gone]
                elif value in gone:
                    cleared[setting] = None
    form.set(cleared)


def _load(name: str | None) -> Loaded | None:
    if name:
        options = ReadOptions(**reading_form.sample_form(name).values())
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
