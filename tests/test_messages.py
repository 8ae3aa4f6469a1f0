import pickle

import pytest

from rpcore.errors import InputError
from rpcore.messages import Message, concatenated, listed, mention, mentions_in, worded


def as_flag(setting, value):
    return f"--{setting}" if value is None else f"--{setting} {value}"


def test_arguments_are_formatted_and_never_read_as_a_template():
    message = Message(
        "{!r} has {:,} rows. Set {}.", "{} \ufdd0x=1\ufdd1", 1200, mention("folds", 3)
    )
    assert worded(message, as_flag) == "'{} \\ufdd0x=1\\ufdd1' has 1,200 rows. Set --folds 3."
    assert mentions_in(message) == [("folds", 3)]


@pytest.mark.parametrize(
    "combine",
    [
        lambda text: "a " + text + " b",
        lambda text: Message("a {} b", text),
        lambda text: concatenated(["a", text, "b"], " "),
        lambda text: "a " + listed([text]) + " b",
        lambda text: pickle.loads(pickle.dumps(InputError("a " + text + " b"))).message,
    ],
)
def test_mentions_survive(combine):
    assert worded(combine(mention("dims")), as_flag) == "a --dims b"


def test_python_callers_get_plain_text_with_keywords():
    text = str(InputError(Message("Set {}.", mention("task", "regression"))))
    assert type(text) is str and text == "Set `task='regression'`."
