import streamlit as st

from rpcore.dashboard.runs import lesson
from rpcore.dashboard.session import link
from rpcore.dashboard.status import await_job
from rpcore.dashboard.widgets import choose, kept, show_chart
from rpcore.evaluation.settings import GRID
from rpcore.report import illustrations
from rpcore.report.details import distortion_chart, growth_chart
from rpcore.report.sizes import rounding_chart

page_body = st.container(horizontal_alignment="center").container(width=1000)

with page_body:
    st.header("Fewer numbers, the same answer", anchor=False)
    st.markdown(
        "A table may describe each sample with thousands of numbers: genes, pixels, wavelengths. "
        "Most of them repeat each other or are noise. *Reducing* the table replaces them by a few "
        "mixtures, and the *dimension* is how many are kept. How few will do, and which?"
    )

    st.subheader("1. A reduction is a shadow", anchor=False)
    st.markdown(
        "Here each sample has two numbers, and its shadow on a line has one. **PCA** picks the "
        "line with the longest shadow. That is often wise, but PCA never looks at the groups, and "
        "in this cloud it mixes them up. Turn the line to find a better one."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limits = {"min_value": 0, "max_value": 179, "format": "%d°"}
        best = illustrations.pca_angle()
        angle = kept(st.slider, "Direction of the line", "angle", best, **limits)
        st.button("PCA's line", on_click=choose, args=("angle", best))
        st.button("A random line", on_click=choose, args=("angle", illustrations.random_angle()))
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(illustrations.cloud_chart(angle), "cloud", 400)
    with right:
        show_chart(illustrations.shadow_chart(angle), "shadow", 400)

    st.subheader("2. Random shadows keep distances", anchor=False)
    left, right = st.columns(2, gap="medium")
    left.markdown(
        "One random line is a gamble. With dozens of them the luck evens out: samples that were "
        "close stay close, and distant ones stay distant. This is the **Johnson-Lindenstrauss "
        "(JL) lemma**. How many lines it takes depends on the error that you accept, a little on "
        "the number of samples, and not at all on the number of columns.\n\n"
        "The chart is measured on photographs of clothes, 784 pixels each. Lower the dimension, "
        "and watch the orange heap spill out of the grey band."
    )
    with left:
        lines = kept(st.select_slider, "Dimension", "lines", GRID[-1], options=GRID[::-1])
    with right:
        if run := await_job(lesson()):
            show_chart(distortion_chart(run.result).at(lines, ["rpe"]), "distances")

    st.subheader("3. Many weak views make one strong answer", anchor=False)
    left, right = st.columns(2, gap="medium")
    left.markdown(
        "A learner that sees one small shadow is often wrong, but learners with different shadows "
        "are wrong in different ways. Each is a *member* of an ensemble.\n\n"
        "**RPE**, the random projection ensemble, gives each member its own random shadow and "
        "averages their answers.\n\n"
        "**RTDR**, random transform dimensionality reduction, stretches the cloud at random for "
        "each member before PCA picks the shadow. A second learner finds out whom to believe."
    )
    with left:
        each = kept(st.select_slider, "Dimension of each member", "each", 3, options=GRID[::-1])
    with right:
        if run and (growth := growth_chart(run.result)):
            show_chart(growth.at(each), "members")

    st.subheader("4. An ensemble, boiled down", anchor=False)
    st.markdown(
        "An ensemble predicts well, but leaves no small table behind. **Distilled** asks a good "
        "predictor which directions its answers depend on, and keeps the first few: one shadow, "
        "chosen for this target. It keeps what predicts that target, and little else. A **panel** "
        "goes further, and keeps a few of the original columns, so that only those need measuring."
    )

    st.subheader("5. When plain PCA is the better choice", anchor=False)
    st.markdown(
        "An ensemble is not free: 30 members at dimension 1 read 30 numbers of each sample. So the "
        "comparison also shows **PCA at equal budget**, with all of those numbers, and it often "
        "wins. Choose PCA when:\n"
        "- it is level with the best, since it is faster and easier to explain;\n"
        "- the reduced numbers must serve other questions too;\n"
        "- the columns move together and what you predict moves with them, as in most spectra.\n\n"
        "An ensemble earns its place when the signal is spread thinly or lies off the main "
        "directions, as in the cloud above, or when each learner must stay small."
    )

    st.subheader("6. Fewer bits, not only fewer numbers", anchor=False)
    st.markdown(
        "To search for similar samples, what counts is bytes. Two bits can store a number in place "
        "of 32, as one of four steps. But PCA puts nearly all the spread into its first numbers, "
        "so four steps must cover the whole length of the cloud, and the other bits are spent on "
        "its narrow width. **Rotated PCA** turns the axes at random. No distance changes, and "
        "every number now helps to say where along the cloud a sample lies."
    )
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(rounding_chart(is_rotated=False), "rounded", 280)
    with right:
        show_chart(rounding_chart(is_rotated=True), "rotated", 280)
    link("compare", label="See the comparison", icon=":material/arrow_forward:")
