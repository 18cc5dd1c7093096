"""The built-in volumes: initial states of one finite-volume solver, simulated on first use."""

from .rt import rayleigh_taylor

__all__ = ["rayleigh_taylor"]
