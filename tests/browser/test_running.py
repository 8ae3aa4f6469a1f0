"""What the page shows while a comparison runs."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect


def test_whole_curves_are_drawn_while_an_ensemble_still_runs(screen, tmp_path):
    page, table = screen.page, pd.DataFrame(np.random.default_rng(0).normal(size=(300, 100)))
    table.add_prefix("x").assign(target=table[0] + table[1]).to_csv(tmp_path / "t.csv", index=False)
    screen.open("data").give("Your table", tmp_path / "t.csv")
    expect(page.get_by_text("300 rows × 100 features")).to_be_visible()
    screen.press("Go to Compare").settle()
    screen.set_advanced("Methods", "RTDR members", "2000")
    screen.press("Run")
    expect(page.get_by_text("it has 5 of 5 folds, without RPE and RTDR")).to_be_visible()
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    screen.press("Cancel")
    expect(page.get_by_text("was cancelled: it has 5 of 5 folds")).to_be_visible()
