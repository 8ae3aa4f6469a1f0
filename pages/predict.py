import streamlit as st

from rpcore.dashboard import models
from rpcore.dashboard.widgets import kept

ORIGINS = {
    "Fit on the loaded table": models.fitted_here,
    "Open a saved model": models.opened,
}

st.subheader("1. Choose a model", anchor=False)
shown = {"options": list(ORIGINS), "required": True, "label_visibility": "collapsed", "wrap": True}
origin = kept(st.segmented_control, "Model", "model origin", next(iter(ORIGINS)), **shown)
model = ORIGINS[origin]()
if model:
    models.show_card(model)

st.subheader("2. Use it", anchor=False)
if model is None:
    st.caption("A model reduces this table or a new one, predicts any target, and can be saved.")
    st.stop()

uses = models.uses_of(model)
for tab, show in zip(st.tabs(list(uses), key="use", on_change="rerun"), uses.values(), strict=True):
    if tab.open:
        with tab:
            show()
