from dataclasses import dataclass

import numpy as np
import pytest

from rpcore.declarations import check, setting, settings_of
from rpcore.errors import InputError
from rpcore.messages import Message, as_keyword, mention, worded


@dataclass(frozen=True)
class Choices:
    row_count: int | str = setting(5, "Rows", "", least=2, most=9, words={"all": "all"})
    share: float | None = setting(None, "Share", "", least=0, most=1)
    names: tuple[str, ...] = setting((), "Names", "")

    def __post_init__(self):
        check(self)


def test_the_type_and_the_flag_follow_from_the_field():
    own = settings_of(Choices)
    assert (own["row_count"].type, own["row_count"].flag) == (int, "--row-count")
    assert (own["names"].type, own["names"].is_tuple) == (str, True)


def test_values_are_brought_into_the_declared_type():
    assert Choices(np.int64(3), 1, "a") == Choices(3, 1.0, ("a",))
    assert (Choices(None).row_count, Choices("all").row_count) == (5, "all")


@pytest.mark.parametrize("value", [1, 10, 2.5, True, "3"])
def test_a_refusal_states_the_range(value):
    with pytest.raises(InputError, match="`row_count` is a whole number from 2 to 9 or all"):
        Choices(value)


def test_nan_is_in_no_range():
    with pytest.raises(InputError, match="from 0 to 1, not nan"):
        Choices(share=np.nan)


def test_each_front_end_words_a_mention_and_leaves_other_text_alone():
    text = Message("Set {} or {}, not --folds.", mention("exclude", "Huế “1”"), mention("folds"))
    assert worded(text, as_keyword) == "Set `exclude='Huế “1”'` or `folds`, not --folds."
    assert worded(text, lambda name, value: name.title()) == "Set Exclude or Folds, not --folds."
    assert InputError(text).message == text
