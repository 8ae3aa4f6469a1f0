"""A browser's work is its own, and outlasts the server."""

import stat

from playwright.sync_api import expect

from rpcore.reading.formats.input_file import InputFile
from rpcore.storage.files import read_model, read_run


def test_an_address_gives_nothing_away(screen, browse, files):
    screen.open("data").load(files / "patients.csv").see("patients.csv: 40 rows")
    page = screen.page
    (cookie,) = [found for found in page.context.cookies() if found["name"].startswith("rpcore")]
    assert cookie["httpOnly"] and cookie["sameSite"] == "Lax"
    assert page.url == f"{screen.address}/data" and cookie["value"] not in page.content()
    assert not page.locator("a[href*='?']").count()

    browse(screen.address).open("data").see("the table is Tecator").miss("patients.csv")
    screen.other_tab("data").see("patients.csv: 40 rows")


def test_work_outlasts_a_restart_reconnects_and_can_be_forgotten(serving, browse, files):
    home = {"XDG_DATA_HOME": str(files / "data")}
    with serving(files, **home) as (address, _):
        screen = browse(address).open("data").load(files / "patients.csv")
        screen.choose("Group by", "ward").run().downloaded("Get the reduced table")
        headline = screen.headline.inner_text()
        screen.page.goto("about:blank")

    (folder,) = (files / "data" / "rpcore" / "workspaces").iterdir()
    (run,), (model,) = folder.glob("run-*.rpcore"), folder.glob("model-*.rpcore")
    assert read_run(InputFile.from_path(run)).verdict.headline == headline
    assert read_model(InputFile.from_path(model)).rows == 40
    assert len(list(folder.iterdir())) == 4, "each has its inputs beside it, and that is all"
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, run, model))

    with serving(files, **home) as (screen.address, _):
        browse(screen.address).open().see("Tecator").miss("patients.csv")
        expect(screen.open().headline).to_have_text(headline)
        screen.see("load patients.csv again").go("Predict").see("40 rows of patients.csv")
        again = (files / "patients.csv").rename(files / "patients (1).csv")
        screen.load(again).go("Compare").miss("does not match")
        expect(screen.headline).to_have_text(headline)
        assert screen.downloaded("Get the reduced table").read_text().count("Patient-") == 40

        second = screen.other_tab("data").see("patients (1).csv")
        screen.page.bring_to_front()
        screen.press("Forget my work").press("Delete all of it").see("Tecator").miss("patients")
        assert not folder.exists()
        second.page.bring_to_front()
        second.go("Compare").see("Tecator").miss("patients")


def test_a_saved_run_can_be_fitted_once_its_table_is_loaded(screen, browse, files):
    screen.open("data").load(files / "patients.csv").run().press("Download")
    saved = files / "run.rpcore"
    saved.write_bytes(screen.downloaded("Saved run").read_bytes())

    colleague = browse(screen.address).open("data").press_pill("Open a saved run")
    colleague.give("A run.rpcore", saved).see("To fit it here, load patients.csv")
    colleague.go("Data").press_pill("Upload a table").load(files / "patients.csv")
    colleague.go("Compare").see("saved as run.rpcore").miss("To fit it here")
    assert colleague.downloaded("Get the reduced table").read_text().count("Patient-") == 40
