import json

import pytest

from rpcore.dashboard import runs
from rpcore.evaluation.settings import Settings


def titles(user):
    cards = [card for own in user.components for card in json.loads(own["json"])["cards"]]
    return " ".join(json.dumps(card["title"], ensure_ascii=False) for card in cards)


@pytest.mark.parametrize(
    ("label", "value", "expected"),
    [
        ("Target", "outcome", ["Confusion matrix", "ROC curve", "Test against guessing"]),
        ("Target", "g0", ["Predicted against actual", "Loadings", "Influence", "members join"]),
        ("No target", True, ["Distance P-P plot", "Recall of each row", "2-D map"]),
    ],
)
def test_every_tab_opens_for_every_kind_of_target(user, plain, label, value, expected):
    user.load("plain.csv", plain).set(label, value).go("compare")
    user.set("Methods", ["pca", "rpe"]).press("Run")
    seen = ""
    for tab in [tab.label for tab in user.app.tabs][::-1]:
        user.app.session_state["panel"] = tab
        for fold in user.settle().app.expander:
            if fold.key:
                user.app.session_state[fold.key] = True
        user.app.session_state["panel"] = tab
        seen += titles(user.settle())
    assert [title for title in expected if title not in seen] == []


def test_the_shared_run_is_kept_for_the_next_start_unless_damaged(
    tmp_path, monkeypatch, wait_until, assert_same
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def start():
        small = "sample:mixture,rows=40,features=10", Settings(("pca",))
        return runs._started.__wrapped__(*small)[1]

    first = start()
    wait_until(lambda: any(tmp_path.rglob("*.rpcore")))
    second = start()
    assert second.is_over and second.value.result.seconds == first.value.result.seconds
    assert_same(second.value.result, first.value.result)

    (kept,) = tmp_path.rglob("*.rpcore")
    kept.write_bytes(b"damaged")
    third = start()
    wait_until(lambda: third.is_over)
    assert third.value.verdict.headline == first.value.verdict.headline
