import os

import pytest
from streamlit import config

from rpcore.dashboard import ROOT
from rpcore.dashboard.server import ADDRESS, CONFIG, HOSTS, server_options


@pytest.fixture
def operator(tmp_path, monkeypatch):
    """Writes the operator's file in the folder "home" or "here"."""
    for name in [name for name in os.environ if name.startswith("STREAMLIT_")]:
        monkeypatch.delenv(name)
    for folder in ("home", "here"):
        (tmp_path / folder / CONFIG).parent.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")
    yield lambda folder, text: (tmp_path / folder / CONFIG).write_text(text)
    monkeypatch.undo()
    config.get_config_options(force_reparse=True)


def options(chosen=None):
    return server_options(chosen or {})


def test_the_default_is_loopback_under_its_own_names(operator):
    assert options()[ADDRESS] == "127.0.0.1"
    assert options()[HOSTS] == ["localhost", "127.0.0.1", "::1"]


def test_each_of_the_operators_settings_outranks_the_one_before(operator, monkeypatch):
    operator("home", "[server]\naddress = '127.0.0.2'\nmaxUploadSize = 5")
    assert options()[ADDRESS] == "127.0.0.2" and "127.0.0.2" in options()[HOSTS]
    operator("here", "[server]\naddress = '127.0.0.3'")
    assert (options()[ADDRESS], options()["server.maxUploadSize"]) == ("127.0.0.3", 5)
    monkeypatch.setenv("STREAMLIT_SERVER_ADDRESS", "127.0.0.4")
    assert options()[ADDRESS] == "127.0.0.4"
    assert options({ADDRESS: "127.0.0.5"})[ADDRESS] == "127.0.0.5"


def test_in_a_clone_the_defaults_do_not_pass_for_the_operators(operator, monkeypatch):
    operator("home", "[server]\naddress = '127.0.0.2'")
    monkeypatch.chdir(ROOT)
    assert options()[ADDRESS] == "127.0.0.2"


def test_the_operators_hosts_are_left_as_they_are(operator, monkeypatch):
    operator("home", "[server]\nallowedHosts = ['lab.example.org']")
    assert options({ADDRESS: "0.0.0.0"})[HOSTS] == ["lab.example.org"]
    monkeypatch.setenv("STREAMLIT_SERVER_ALLOWED_HOSTS", "a.example.org b.example.org")
    assert list(options()[HOSTS]) == ["a.example.org", "b.example.org"]


def test_public_names_are_allowed_and_on_every_interface_all_are(operator):
    operator(
        "home", "browser.serverAddress = 'a.org'\nserver.corsAllowedOrigins = ['https://b.org:8']"
    )
    assert options()[HOSTS][-2:] == ["a.org", "b.org"]
    assert options({ADDRESS: "0.0.0.0"})[HOSTS] == ["*"]
