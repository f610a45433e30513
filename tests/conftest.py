import os
import sys
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Tests keep compiled code between runs, but never in the cache that the developer's own analyses use.
CACHE = platformdirs.user_cache_path("feargen-tests", appauthor=False)
os.environ["FEARGEN_CACHE"] = str(CACHE)
os.environ["PYTENSOR_FLAGS"] = f"base_compiledir='{(CACHE / 'pytensor').as_posix()}'"
# Each core has a worker of its own, so BLAS's idle threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

NO_SHARED = "the reference data in ../shared is absent"


@pytest.fixture(scope="session")
def shared():
    """Other labs' data and reference results, which are not part of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(NO_SHARED)
    return folder


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("this needs Linux")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and NO_SHARED not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip fails: {report.longrepr}"
    return report
