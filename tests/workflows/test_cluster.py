import os
import signal

import pandas as pd
import pytest

import entrotex as et
from entrotex.extraction.parallel import cluster
from entrotex.workflows.extract import extract
from pictures import class_folders

distributed = pytest.importorskip("distributed")


def test_a_killed_worker_changes_nothing(tmp_path, monkeypatch):
    def slow_mean(image):
        import time

        time.sleep(0.02)
        return image.mean()

    et.register_feature("slow_mean_on_cluster", slow_mean)
    features = ["dispersion_entropy(scales=2)", "slow_mean_on_cluster"]
    class_folders(tmp_path / "set", 16)
    (tmp_path / "set" / "bad.png").touch()
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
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
