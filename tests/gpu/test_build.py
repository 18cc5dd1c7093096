import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")

KERNELS = {"_lookup", "_l1", "_pad", "forward", "_loss", "backward", "weight_sums", "_update"}
SHARED_MEMORY = {80: 163 << 10, 90: 227 << 10}  # a block's, from the CUDA programming guide


@pytest.mark.parametrize("architecture", SHARED_MEMORY)
def test_every_kernel_compiles(architecture):
    done = subprocess.run(
        [sys.executable, "-m", "tests.gpu.build", str(architecture)],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    _, names, shared = zip(*map(str.split, done.stdout.splitlines()), strict=True)
    assert set(names) == KERNELS
    assert max(map(int, shared)) <= SHARED_MEMORY[architecture]
