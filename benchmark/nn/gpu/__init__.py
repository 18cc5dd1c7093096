"""Triton kernels. They are imported on first use, since Triton comes only with CUDA PyTorch."""
