import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Set before any kernel is defined, and inherited by workers: the user's own cache stays untouched.
os.environ["FIELDBENCH_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "fieldbench")
os.environ["FIELDBENCH_MIRROR"] = "none://no-test-asks-the-real-hosts"
if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")  # read when Triton is imported


def pytest_xdist_setupnodes():
    os.environ["OMP_WAIT_POLICY"] = "passive"  # idle threads would spin on each other's cores


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("FIELDBENCH_TEST_DATA")):
        pytest.skip("FIELDBENCH_TEST_DATA does not name a folder of real files")
    return Path(folder).absolute()
