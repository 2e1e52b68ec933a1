import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import entrotex as et
from entrotex.extraction.parallel import cluster
from entrotex.workflows.extract import extract
from pictures import class_folders

distributed = pytest.importorskip("distributed")
# With no dashboard address, the scheduler would still take port 8787, which may be in use.
LOCAL = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


def test_a_killed_worker_changes_nothing(tmp_path, monkeypatch):
    def slow_mean(image):
        import time

        time.sleep(0.02)
        return image.mean()

    et.register_feature("slow_mean_on_cluster", slow_mean)
    features = ["dispersion_entropy(scales=2)", "slow_mean_on_cluster"]
    class_folders(tmp_path / "set", 16)
    (tmp_path / "set" / "bad.png").touch()
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as local:
        victims = [next(iter(local.workers.values())).pid]
        monkeypatch.chdir(tmp_path)  # the workers stay where they started

        def kill_one(stage, done, total):
            if done and victims:
                os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        with cluster(local.scheduler_address):
            remote = extract("set", features, out="remote.csv", progress=kill_one)
        assert local.scheduler.n_tasks >= 4
    here = extract("set", features, out="here.csv")
    assert not victims
    assert remote.failures == here.failures != []
    pd.testing.assert_frame_equal(*map(pd.read_csv, (remote.path, here.path)), check_exact=True)


def test_a_cluster_of_one_thread_does_the_work(tmp_path):
    et.register_feature("process_on_cluster", lambda image: os.getpid())
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOCAL) as local:
        with cluster(local.scheduler_address):
            table = extract([np.eye(8)] * 3, "process_on_cluster")
        assert set(table.process_on_cluster) == {worker.pid for worker in local.workers.values()}


def test_a_lost_scheduler_is_one_line(tmp_path):
    class_folders(tmp_path / "set", 4)
    command = [sys.executable, "-m", "entrotex", "extract", "set", "--out", "a.csv"]
    # Its only worker never starts a task, so the command is waiting when the scheduler goes.
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOCAL
    ) as local:
        release = threading.Event()
        [worker] = local.workers.values()
        worker.executor.submit(release.wait)
        running = subprocess.Popen(
            [*command, "--scheduler", local.scheduler_address],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        )
        while not local.scheduler.tasks and running.poll() is None:
            time.sleep(0.05)
        local.sync(local.scheduler.close)
        release.set()
    [line] = running.communicate(timeout=60)[1].splitlines()
    assert re.fullmatch(r"Error: the Dask scheduler at \S+ was lost.*", line)
    assert running.returncode == 1


def test_no_part_of_dask_logs_its_own_tracebacks():
    # Which part notices a lost scheduler first is a race, so the test above may miss one.
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOCAL) as local,
        cluster(local.scheduler_address),
    ):
        names = [name for name in logging.root.manager.loggerDict if name.startswith("distributed")]
        assert "distributed.batched" in names
        assert [name for name in names if logging.getLogger(name).isEnabledFor(logging.ERROR)] == []
