import os
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import parallel_config
from joblib.parallel import ThreadingBackend

import entrotex as et
from entrotex.extraction import scheduling
from entrotex.extraction.scheduling import spread
from textures import as_folders, textures

GRID = "dispersion_entropy(c=[3, 4], scales=2)"


def test_quick_tasks_stay_in_this_process():
    assert {pid for _, pid in spread(os.getpid, [()] * 20, 20)} == {os.getpid()}


def test_slow_tasks_move_to_workers_and_keep_their_places(monkeypatch):
    def slow(number):
        time.sleep(0.01)
        return number, os.getpid()

    monkeypatch.setattr(scheduling, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(scheduling, "_WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr(scheduling, "default_threads", lambda: 2)
    found = sorted(spread(slow, [(number,) for number in range(6)], 6))
    assert [(place, number) for place, (number, _) in found] == [(n, n) for n in range(6)]
    assert [pid == os.getpid() for _, (_, pid) in found] == [True] + [False] * 5


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
def test_workers_end_when_their_parent_is_killed():
    script = """
import os, time
from entrotex.extraction.scheduling import spread
pids = set()
for _, pid in spread(lambda: time.sleep(0.02) or os.getpid(), [()] * 9999, 9999, n_jobs=2):
    pids.add(pid)
    if len(pids) == 2:
        os.kill(os.getpid(), 9)
"""
    # Workers inherit the pipes, so this returns only once they are gone.
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert ended.returncode == -9


def test_a_repeated_warning_is_raised_once():
    with pytest.warns(RuntimeWarning, match="again") as caught:
        list(spread(warnings.warn, [("again", RuntimeWarning)] * 5, 5))
    assert len(caught) == 1


def test_evaluate_and_study_give_the_same_on_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    data = as_folders(textures(gap=0.1), tmp_path)

    def both():
        cells = et.study(data, GRID, ["svm", "decision_tree"], pairwise=True).results
        return cells, et.evaluate(data, GRID, "random_forest(n_estimators=5)").predictions()

    here = both()
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
        parallel_config(backend="dask"),
    ):
        there = both()
        fitting = client.run(lambda: "entrotex.evaluation.study.cells" in __import__("sys").modules)
    assert any(fitting.values())
    assert all(ours.equals(theirs) for ours, theirs in zip(here, there, strict=True))


def test_overlapping_threads_keep_their_own_warnings_and_leave_the_filters_alone():
    both_inside, first_left = threading.Barrier(2), threading.Event()

    def task(name):
        both_inside.wait(10)
        if name == "second":
            first_left.wait(10)
        warnings.warn(name, RuntimeWarning, stacklevel=1)

    def run(name):
        remarks = scheduling._recorded(task, 0, (name,), os.getpid())[2]
        first_left.set()
        return remarks

    warnings.simplefilter("always")
    before = warnings.filters, warnings.showwarning
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(run, ["first", "second"]))
    assert found == [{(RuntimeWarning, "first")}, {(RuntimeWarning, "second")}]
    assert warnings.filters is before[0]
    assert warnings.showwarning is before[1]


def test_a_backend_that_cannot_stream_works():
    class Waiting(ThreadingBackend):
        supports_return_generator = False

    with parallel_config(Waiting(), n_jobs=2):
        assert sorted(spread(abs, [(-n,) for n in range(20)], 20)) == [(n, n) for n in range(20)]
