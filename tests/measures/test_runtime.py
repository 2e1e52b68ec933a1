"""How the kernels share a process: the GIL, signals, forks, workers and imports."""

import multiprocessing
import os
import subprocess
import sys
import threading

import joblib
import pytest

import entrotex as et
from crops import crop
from entrotex._threads import default_threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_other_threads_run_meanwhile():
    ticks, stop = [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(None)

    ticker = threading.Thread(target=tick)
    ticker.start()
    before = len(ticks)
    et.fuzzy_entropy(crop(height=200), n_threads=1)
    during = len(ticks) - before
    stop.set()
    ticker.join()
    assert during > 10


@posix_only
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_call_that_would_take_an_hour(threads):
    code = f"""
import os, signal, threading, warnings, numpy as np, entrotex as et
warnings.simplefilter("ignore")
signal.signal(signal.SIGINT, signal.default_int_handler)
image = np.random.default_rng(0).integers(0, 256, (3000, 3000), np.uint8)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    et.fuzzy_entropy(image, n_threads={threads})
except KeyboardInterrupt:
    print("stopped", et.fuzzy_entropy(image[:70, :70]) > 0)
"""
    assert run_python(code) == "stopped True"


@posix_only
def test_a_forked_child_can_compute():
    code = """
import os, warnings, numpy as np, entrotex as et
warnings.simplefilter("ignore")
image = np.random.default_rng(0).integers(0, 256, (80, 80), np.uint8)
expected = et.fuzzy_entropy(image, n_threads=2)
if (child := os.fork()) == 0:
    os._exit(et.fuzzy_entropy(image, n_threads=2) != expected)
print(os.waitpid(child, 0)[1])
"""
    assert run_python(code) == "0"


def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    workers = max(2, joblib.cpu_count())
    shares = joblib.Parallel(workers)(joblib.delayed(default_threads)() for _ in range(4))
    assert shares == [1] * 4


def test_pool_workers_take_one_thread(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(default_threads) == 1


def test_a_measure_loads_only_numpy():
    code = """
import sys, entrotex as et
et.fuzzy_entropy([[1, 2, 3, 4], [5, 6, 7, 9], [3, 1, 4, 1]])
et.list_features()
print([name for name in ("sklearn", "scipy", "pandas", "skimage", "PIL") if name in sys.modules])
"""
    assert run_python(code) == "[]"


def test_every_public_name_resolves():
    assert all(getattr(et, name) is not None for name in et.__all__)
    with pytest.raises(AttributeError, match="attribute fuzy_entropy"):
        _ = et.fuzy_entropy
