import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import entrotex as et
from entrotex._warnings import filtered
from entrotex.workflows.demo import texture_crops


def test_blocks_that_overlap_each_remove_their_own_filter():
    before = list(warnings.filters)
    first, second = filtered("ignore", message="a"), filtered("ignore", message="b")
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    warnings.warn("b is still ignored", stacklevel=1)
    with pytest.raises(UserWarning):
        warnings.warn("a is not", stacklevel=1)
    second.__exit__(None, None, None)
    assert warnings.filters == before


def test_threaded_calls_leave_the_filters_as_they_were(tmp_path):
    crops = texture_crops().take(range(0, 192, 8))

    def work(number):
        et.evaluate(crops, "dispersion_entropy", "naive_bayes", out=tmp_path / str(number))
        return et.train(crops, "dispersion_entropy", "mlp(max_iter=5)").predict(crops)

    work("to import everything")
    warnings.resetwarnings()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == []
