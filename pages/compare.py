import streamlit as st

from rpcore.dashboard import run_list, session
from rpcore.dashboard.results import show_run
from rpcore.dashboard.runs import checked_settings, start_comparison, wanted_run
from rpcore.dashboard.session import go_to
from rpcore.dashboard.settings_form import ask_settings, show_advice
from rpcore.dashboard.widgets import choose, refusals
from rpcore.dashboard.wording import literal
from rpcore.reading.inspection import in_brief

workspace = session.workspace()
data, runs = workspace.data, workspace.runs
wanted = wanted_run(data)
run = runs.on_screen(workspace.table, wanted)
names = run_list.run_names(run)
is_elsewhere = run is not None and not run.is_of(workspace.table)
is_running = runs.job_for(wanted) is not None
is_busy = any(not job.shared for job in runs.jobs.values())

with st.container(horizontal=True, vertical_alignment="center"):
    if run and is_elsewhere:
        st.markdown(f"**{literal(names[run.number])}**")
    elif data:
        which = f" · Run {run.number}" if run and len(names) > 1 else ""
        st.markdown(f"**{literal(in_brief(data.dataset))}**{which}")
    else:
        st.markdown("**No table is loaded**")
    run_list.show_other_runs(run, names)
    if data and is_elsewhere:
        st.button(literal(f"Back to {data.dataset.name}"), on_click=runs.pick, args=(None,))
    label = "Change the data" if workspace.uploads.get("data") else "Use your own data"
    if st.button(label, icon=":material/upload_file:"):
        choose("source", "Upload a table")
        go_to("data")

if data and not is_elsewhere:
    controls, settings = ask_settings(data), None
    with st.container(), refusals():
        settings = checked_settings(data)
        show_advice(settings.methods, settings)
    controls.button(
        "Run next" if is_busy and not is_running else "Run",
        "run",
        icon=":material/play_arrow:",
        type="secondary" if runs.made_from(wanted) else "primary",
        disabled=settings is None or is_running,
        on_click=start_comparison,
    )

with st.container():
    run_list.show_state(run, wanted, names)
if run:
    show_run(run, run_list.overlays_for(run, names))
elif runs.jobs:
    st.info("The curves appear here as soon as the first fold is done.", icon=":material/timer:")
elif data:
    text = "Press **Run** to see how far this table can be reduced, and by which method."
    st.info(text, icon=":material/play_circle:")
else:
    st.info("Load a table on the Data page first.", icon=":material/table:")
