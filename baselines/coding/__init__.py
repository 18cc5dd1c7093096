"""The parts of `coded-spline`: transforms, a quantiser, contexts and the entropy coder."""
