import threading

import pytest

from rpcore.data.samples import load_sample
from rpcore.engine.execution.threads import Watch
from rpcore.evaluation.comparison import run_comparison
from rpcore.evaluation.settings import settings_for
from rpcore.reading.arrays import dataset_from_arrays
from rpcore.reading.formats.input_file import InputFile
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset


@pytest.fixture(scope="session")
def compared():
    def compare(dataset, watch=None, **choices):
        small = {"rpe_members": 6, "rtdr_members": 3} if dataset.task else {}
        settings = settings_for(dataset.task, **small | choices)
        return run_comparison(dataset, settings, jobs=1, watch=watch)

    return compare


@pytest.fixture(scope="session")
def awkward(awkward_table):
    return read_dataset(InputFile.from_path(awkward_table), ReadOptions(target="<i>kind</i>"))


@pytest.fixture(scope="session")
def classes(compared, awkward):
    return compared(awkward, methods="pca,rpe,rtdr,pls,panel,pca-budget,none")


@pytest.fixture(scope="session")
def numbers(compared):
    methods, dims = "pca,rpe,rtdr,pls,pca-budget,none", "1,2,3,10,20,200"
    return compared(load_sample("tecator"), methods=methods, dims=dims, rtdr_members=30)


@pytest.fixture(scope="session")
def neighbours(compared, table):
    return compared(dataset_from_arrays(table(rows=300, features=150).X))


@pytest.fixture(scope="session")
def cancelled(compared, planted):
    cancel = threading.Event()
    watch = Watch(partial=lambda result: len(result.splits) > 1 and cancel.set(), cancel=cancel)
    return compared(planted(), watch, methods="pca,rpe", repeats=100)


@pytest.fixture(params=["classes", "numbers", "neighbours"])
def any_run(request):
    return request.getfixturevalue(request.param)
