"""The parts of `gated-stencil`: cells, their network, and its training examples."""
