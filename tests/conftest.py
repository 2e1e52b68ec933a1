import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "agg")
# Spinning OpenMP and BLAS threads starve one another when the tests run in parallel.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "entrotex",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("entrotex")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets, which cannot be shipped with the tests."""
    if "ENTROTEX_DATA" not in os.environ:
        pytest.skip("ENTROTEX_DATA is not set")
    return Path(os.environ["ENTROTEX_DATA"])
