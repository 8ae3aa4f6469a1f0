"""No step undoes another, and each notice is about what is on screen."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect


@pytest.fixture
def labelled(screen, files):
    screen.open("data").see("Your table").settle().give(
        "Your table", [files / "genes.csv", files / "labels.csv"]
    )
    return screen.see("genes.csv: 40 rows × 8 features, predicting 'state'").settle()


def test_a_table_and_its_labels_can_be_chosen_together(labelled, files):
    labelled.miss("archive").give("Your table", sorted(files.glob("[gop]*.csv")))
    labelled.see("Choose one table at a time").see("predicting 'state'")


def test_a_refused_file_does_not_cost_the_labels(labelled, files):
    labelled.give("Your table", files / "empty.csv").see("empty.csv is empty").settle()
    labelled.give("Your table", files / "genes.csv").miss("Until this can").see("labels.csv")

    labelled.give("Labels in a second file", files / "empty.csv").see("empty.csv is empty").settle()
    labelled.page.get_by_role("button", name="Remove").last.click()
    labelled.miss("Until this can").see("predicting 'state'").see("labels.csv")


def test_a_second_tab_does_not_undo_a_choice(screen, files):
    second = screen.open("data").load(files / "patients.csv").other_tab("data").see("40 rows")
    screen.page.bring_to_front()
    screen.choose("Group by", "ward")
    second.page.bring_to_front()
    second.choose("Drop columns", "g1").see("7 features")
    expect(second.page.get_by_role("combobox", name="Group by")).to_have_value("ward")
    screen.page.bring_to_front()
    screen.run().see("7 features").press("Command").see("--group ward")


def test_queued_runs_are_told_apart_and_a_cancel_leaves_no_notice(screen, files):
    screen.open("data").load(files / "patients.csv").run()
    screen.set_advanced("Validation", "Repeats", "200")
    screen.press("Run").see("Repeats: 200").set_advanced("Validation", "Repeats", "2")
    screen.press("Run next").see("Repeats: 2: queued").set_advanced("Validation", "Repeats", "3")
    screen.press("Run next").see("Repeats: 200").see("Repeats: 2: queued").see("Repeats: 3: queued")
    cancels = screen.page.get_by_role("button", name="Cancel")
    cancels.last.click()
    expect(cancels).to_have_count(2)
    cancels.first.click()
    screen.finish().see("· Run 4").miss("Cancelled before")


def test_a_search_that_has_nothing_to_try_is_refused(screen):
    screen.open().finish().page.get_by_text("Choose for me", exact=True).click()
    screen.settle().choose("Methods", "Panel").press("Advanced").tab("Preprocessing")
    screen.page.get_by_text("SNV", exact=True).click()
    screen.see("has nothing to try").miss("Cancelled")
    expect(screen.button("Run")).to_be_disabled()


def test_a_fragment_leads_to_the_finished_run_of_its_own_table(screen, files):
    screen.open("data").load(files / "patients.csv").run()
    screen.set_advanced("Validation", "Repeats", "200")
    screen.press("Run").see("Watch the new run").press("Cancel").see("Show the fragment")
    screen.load(files / "other.csv").run().press("Other runs")
    screen.page.get_by_role("button", name="of 1,000 folds").click()
    screen.press("Show the finished run").see("Run 2 · patients.csv")


def test_an_overlay_stays_when_runs_are_renamed(screen, files):
    screen.open("data").load(files / "patients.csv").run()
    screen.set_advanced("Methods", "Seed", "1")
    screen.run().choose("Lay another run over it", "Run 2").see("Dash-dotted curves")
    screen.set_advanced("Validation", "Folds", "4")
    screen.run().see("· Run 4").see("Dash-dotted curves")
    menu = screen.page.get_by_role("combobox", name="Lay another run over it")
    expect(menu).to_have_value(re.compile("^Run 2.*folds 5"))


def test_taking_back_a_refused_generated_table_holds(screen):
    screen.open("data").press_pill("Generate data").page.get_by_text("Collinear regression").click()
    for label, value in (("Features", "20"), ("Collinear features", "50")):
        screen.settle().page.get_by_role("spinbutton", name=label, exact=True).fill(value)
        screen.page.keyboard.press("Enter")
    screen.see("must number from 0").go("Compare").press("Take it back").miss("is not in use")
    screen.go("Data").see("× 20 features").miss("must number").go("Compare").miss("is not in use")


def test_notices_use_the_words_of_the_controls(screen, files):
    screen.open().finish().go("Predict").choose("Method", "PCA").press("Fit on all rows")
    screen.see("Numbers read").choose("Method", "PCA at equal budget")
    screen.see("Method was PCA, now PCA at equal budget").load(files / "patients.csv")
    screen.go("Predict").press("Show it").see("Your table was Tecator").miss("sample:")


def test_on_papers_an_error_goes_with_its_file_and_a_phone_shows_the_names(phone, files):
    screen = phone.open("papers")
    page, rng = screen.page, np.random.default_rng(0)
    images = {"X": rng.integers(0, 255, (60, 28, 28), np.uint8), "y": np.arange(60) % 10}
    parts = {f"{name}_{part}": images[name] for name in images for part in ("train", "test")}
    np.savez(files / "good.npz", **parts)
    page.get_by_text("RTDR on handwritten digits").click()
    page.get_by_text("MNIST from a file").click()
    screen.give("An npz file", files / "labels.csv").see("labels.csv").settle().press("Measure now")
    expect(page.get_by_test_id("stAlertContentError")).to_be_visible()
    screen.give("An npz file", files / "good.npz").see("good.npz")
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)

    page.get_by_text("RPE on a Gaussian mixture").click()
    screen.miss("good.npz").press("Measure now").see("What reproduces")
    names = page.locator(".rp-table td:first-child, .ytick text").filter(has_text="Discriminative")
    expect(names.nth(1)).to_be_visible()
    screen.settle()
    page.locator(".rp-table").evaluate_all("tables => tables.forEach(t => t.scrollLeft = 999)")
    boxes = [name.bounding_box() for name in names.all()]
    assert all(box["x"] >= 14 and box["x"] + box["width"] <= 361 for box in boxes)


def test_the_way_back_from_grouping_is_a_button(screen, tmp_path):
    rng, subject = np.random.default_rng(0), np.arange(60) // 3
    table = pd.DataFrame(rng.normal(size=(20, 10))[subject] + rng.normal(0, 0.1, (60, 10)))
    table = table.add_prefix("g").assign(patient=[f"P{k}" for k in subject], state=subject % 2)
    table.to_csv(tmp_path / "visits.csv", index=False)
    screen.open("data").load(tmp_path / "visits.csv").press_pill("Group").see("sorted by patient")
    screen.run().press("Treat the rows as independent and run again").see("· Run 3").finish()
    screen.miss("does not match").press("Command").see("--independent")
