import doctest
import inspect

import pytest

import rpcore


@pytest.mark.parametrize("name", rpcore.__all__)
def test_every_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(rpcore, name)
    examples = doctest.DocTestParser().get_doctest(
        inspect.cleandoc(public.__doc__), {}, name, None, 0
    )
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried and not failed
