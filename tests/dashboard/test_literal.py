import pytest

from rpcore.dashboard.wording import literal
from rpcore.messages import Message, mention, mentions_in


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Class 'gene_1' has 3 rows (0.5%).", "Class 'gene_1' has 3 rows (0.5%)."),
        ("a **b** :smile: www.a.org", "a ` **b** ` ` :smile: ` ` www.a.org `"),
        ("1. x`y\n# z", "` 1. ` `` x`y `` ` # ` z"),
    ],
)
def test_doubtful_words_go_in_code_spans(text, shown):
    assert literal(text) == shown


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("separator", None, "“Separator”"),
        ("separator", "\t", "“Separator: tab”"),
        ("missing", "-200", "“Also missing: -200”"),
        ("samples_in_columns", True, "“Samples are in: Columns”"),
        ("no_target", True, "“No target”"),
        ("labels", None, "“Labels in a second file”"),
        ("group", "**x**", "“Group by: ` **x**” `"),
    ],
)
def test_a_mention_is_worded_as_its_control(name, value, shown):
    assert literal(Message("Set {}", mention(name, value))) == f"Set {shown}"
    assert mentions_in(Message("{} or {}", mention(name, value), mention(name, value))) == [
        (name, value)
    ]


def test_a_column_that_is_named_like_a_flag_stays_as_it_is():
    assert literal("It has --target too") == "It has ` --target ` too"
