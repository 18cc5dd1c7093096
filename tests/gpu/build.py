"""Compiles every kernel for one GPU architecture, with no GPU: `python -m tests.gpu.build 90`."""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from benchmark.nn import trust, twins
from benchmark.nn.adam import Adam

from .test_kernels import network_of, tables_of


def main(architecture):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", architecture, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
        )
    )
    run = triton.JITFunction.run

    def build(kernel, *arguments, warmup, **options):
        built = run(kernel, *arguments, warmup=True, **options)
        assert built.asm["cubin"]
        print(kernel.fn.__module__, kernel.fn.__name__, built.metadata.shared)

    triton.JITFunction.run = build
    twins.FAMILIES["cpu"], trust._fault = "triton", lambda trial, device: None
    for name in "hashed", "planes":
        tables, points = tables_of(name, torch.device("cpu"))
        tables(points).sum().backward()
    for name in "decoders", "sirens":
        network, batch = network_of(name, torch.device("cpu"), masked=True)
        network.l1_loss(batch).backward()
    Adam(network.parameters(), 1e-3).step()


if __name__ == "__main__":
    main(int(sys.argv[1]))
