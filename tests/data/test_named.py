import pytest

from rpcore.data.samples import load_named
from rpcore.errors import InputError


def test_a_sample_can_lose_rows_and_its_target():
    whole, less = load_named("sample:tecator"), load_named("sample:tecator", ["2"], no_target=True)
    assert less.task is None and not less.y.any()
    assert less.X.tolist() == [whole.X[0].tolist(), *whole.X[2:].tolist()]


@pytest.mark.parametrize(("features", "collinear"), [(20, 4), (200, 200), (300, 200)])
def test_the_collinear_columns_follow_a_narrow_table(features, collinear):
    name = f"sample:collinear,rows=30,features={features}"
    assert (load_named(name).X == load_named(f"{name},collinear={collinear}").X).all()


def test_more_collinear_columns_than_features_are_refused():
    with pytest.raises(InputError, match="to the 20 features, not 21"):
        load_named("sample:collinear,features=20,collinear=21")
