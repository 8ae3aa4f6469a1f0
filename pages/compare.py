from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.literal import literal
from rpcore.dashboard.navigation import page
from rpcore.dashboard.results import show_run
from rpcore.dashboard.runs import seconds_for
from rpcore.dashboard.settings_form import ask_settings, chosen_settings
from rpcore.dashboard.status import duration, show_failure
from rpcore.dashboard.widgets import choose, refusals
from rpcore.dashboard.workspace import COMPARISON
from rpcore.reading.inspection import in_brief

workspace = session.workspace()
data, run, job = workspace.data, workspace.on_screen(), workspace.jobs.get(COMPARISON)
is_earlier = run is not None and not workspace.is_current(run)

with st.container(horizontal=True, vertical_alignment="center"):
    if run and is_earlier:
        about = run.result.about
        title = f"{about.name}: {about.rows:,} rows × {about.features:,} features"
        st.markdown(f"**{literal(title)}** · {'saved' if run.name else 'earlier'} run")
    else:
        st.markdown(f"**{literal(in_brief(data.dataset))}**" if data else "**No table is loaded**")
    if others := [own for own in reversed(workspace.runs) if own is not run]:
        with st.popover("Other runs", icon=":material/history:", key=f"runs {run and run.id}"):
            for own in others:
                st.button(literal(own.label), own.id, None, workspace.show, (own,), type="tertiary")
    if data and is_earlier:
        st.button(literal(f"Back to {data.dataset.name}"), on_click=workspace.show_current)
    is_own = bool(workspace.uploads.get("table"))
    if st.button(
        "Change the data" if is_own else "Use your own data",
        icon=":material/upload_file:",
        type="secondary" if is_own else "primary",
    ):
        choose("source", "Upload a table")
        st.switch_page(page("data"))

if data and not is_earlier:
    controls = st.container(horizontal=True, vertical_alignment="center")
    with controls:
        ask_settings(data)
    seconds = None
    with refusals():
        settings = chosen_settings(data)
        seconds = workspace.memo("time", (data.key, settings), partial(seconds_for, data, settings))
    with controls:
        kind = "secondary" if run else "primary"
        if st.button("Run", icon=":material/play_arrow:", type=kind, disabled=seconds is None):  # type: ignore[arg-type]
            session.start_comparison(data, settings)
            st.rerun()
        if seconds is not None:
            is_known = workspace.earlier_run(settings)
            st.caption("at once" if is_known else f"about {duration(seconds)}", width="content")

with st.container():
    show_failure(job)
if run:
    show_run(run)
elif job and not job.is_over:
    st.info("The curves appear here as soon as the first fold is done.", icon=":material/timer:")
elif data:
    text = "Press **Run** to see how far this table can be reduced, and by which method."
    st.info(text, icon=":material/play_circle:")
else:
    st.info("Load a table on the Data page first.", icon=":material/table:")
