from functools import partial

import streamlit as st

from rpcore.dashboard import session
from rpcore.dashboard.shelf import Job
from rpcore.dashboard.status import show_mismatch, show_setback
from rpcore.dashboard.widgets import (
    ask_file,
    download_table,
    kept,
    show_charts,
    show_notes,
)
from rpcore.dashboard.wording import label_of, literal
from rpcore.papers.registry import PAPERS, reproduce
from rpcore.report.illustrations import exhibit_chart, exhibit_table

IMAGES = "Bundled Fashion-MNIST (works offline)", "MNIST from a file", "Download MNIST from OpenML"

name = kept(
    st.radio,
    "Experiment",
    "paper",
    next(iter(PAPERS)),
    options=list(PAPERS),
    format_func=lambda name: PAPERS[name].title,
    horizontal=True,
    label_visibility="collapsed",
)
paper, shelf = PAPERS[name], session.workspace().reproductions(name)
with st.container(border=True, gap="xsmall"):
    st.markdown(f"**The paper's claim.** {paper.claim}")
    st.caption(paper.citation)

images, file, full = IMAGES[0], None, False
if paper.takes_data:
    images = kept(st.radio, label_of("images"), "images", images, options=IMAGES, horizontal=True)
    if images == IMAGES[1]:
        file = ask_file("An npz file with X_train, y_train, X_test and y_test", "mnist")

with st.container(horizontal=True, vertical_alignment="center"):
    button = st.container(width="content")
    if paper.has_full:
        full = kept(
            st.toggle, f"{label_of('full')}, which can take hours", "full", False, wrap=True
        )
wanted = {"images": file.stamp if file else images, "full": full}
is_ready = (images != IMAGES[1] or file is not None) and not shelf.job_for(wanted)
if button.button("Measure now", type="primary", disabled=not is_ready):
    source = file.source if file else None
    work = partial(reproduce, name, full=full, data=source, download=images == IMAGES[2])
    session.start(shelf, Job(paper.title, lambda watch: work(watch=watch), wanted))
    st.rerun()

shown = shelf.made_from(wanted) or shelf.on_screen(None)
with st.container():
    show_setback(shelf, wanted)
    if shown:
        show_mismatch("measurement", shown, wanted)
    elif not shelf.jobs:
        text = "The experiment runs live. Its quick setting takes about a minute or less."
        st.info(text, icon=":material/science:")
if shown is None:
    st.stop()

done = shown.value
st.caption(literal(done.setting))
tables = [exhibit for exhibit in done.exhibits if exhibit.chart is None]
charts = [chart for exhibit in done.exhibits if (chart := exhibit_chart(exhibit))]
headline, findings, pictures, details = (st.container() for _ in range(4))
for exhibit in tables:
    with headline if exhibit is tables[0] else details:
        show_charts([exhibit_table(exhibit)], 1, 0)
        download_table("CSV", exhibit.key, exhibit.table.copy, type="tertiary", size="small")
with findings:
    st.markdown("**What reproduces, and what does not**")
    show_notes(done.findings)
with pictures:
    show_charts(charts, 2, 380)
download_table("All scores", "scores", lambda: done.scores)
