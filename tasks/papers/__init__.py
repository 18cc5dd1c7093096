"""The two papers' figures and claims. Every number here is a paper's, and none is ours."""
