"""The uploader. The workspace takes each file over, since Streamlit loses it on a page switch."""

import hashlib
from collections.abc import Callable, Sequence

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rpcore.dashboard import session
from rpcore.dashboard.inputs import Stamp
from rpcore.dashboard.literal import literal
from rpcore.dashboard.widgets import show_error
from rpcore.dashboard.workspace import Upload
from rpcore.errors import InputError
from rpcore.reading.formats.input_file import InputFile


def ask_file(
    label: str,
    name: str,
    help: str | None = None,
    *,
    in_parts: bool = False,
    take: Callable[[Upload], None] | None = None,
    remove: Callable[[], None] | None = None,
) -> Upload | None:
    """The workspace's upload of that name. With `in_parts`, several files may make up one table."""
    workspace = session.workspace()
    turn = st.session_state.setdefault(f"uploads of {name}", 0)
    key = f"upload {name} {turn}"  # a new key empties the widget

    def arrived() -> None:
        files = st.session_state[key] if in_parts else [st.session_state[key]]
        # A slow browser announces a file again after it was taken over, and it is then deleted.
        if not (files and all(isinstance(file, UploadedFile) for file in files)):
            return
        st.session_state[f"uploads of {name}"] = turn + 1
        try:
            new = _taken_over(files)
        except InputError as error:
            st.session_state[f"refused {name}"] = error.message
        else:
            take(new) if take else workspace.hold(name, new)

    st.file_uploader(label, key=key, help=help, accept_multiple_files=in_parts, on_change=arrived)
    if refusal := st.session_state.pop(f"refused {name}", None):
        show_error(refusal)
    if held := workspace.uploads.get(name):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: {literal(held.stamp.name)}", width="content")
            st.button(
                "Remove",
                f"remove {name}",
                on_click=remove or (lambda: workspace.forget(name)),
                type="tertiary",
                icon=":material/close:",
            )
    return held


def _taken_over(files: Sequence[UploadedFile]) -> Upload:
    parts = [InputFile(file.name, file.getvalue()) for file in sorted(files, key=lambda f: f.name)]
    context = get_script_run_ctx()
    # Streamlit keeps its own copy until the session ends, and has no public call that frees it.
    if context and isinstance(manager := context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            manager.remove_file(context.session_id, file.file_id)
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data)
    source = parts[0] if len(parts) == 1 else InputFile.from_parts(parts)
    return Upload(Stamp(source.name, digest.hexdigest()), source)
