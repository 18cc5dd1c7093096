"""Numba kernels for the CPU. Each has a plain PyTorch twin in the layer that calls it."""
