import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark.nn import finest_shape
from benchmark.nn.sizing import largest
from tests.support import grid_of


@given(st.integers(1, 10**6))
def test_largest_finds_the_integer_root(budget):
    assert largest(lambda size: size * size, budget) == math.isqrt(budget)


@given(st.integers(10**3, 10**12))
def test_a_search_builds_a_bounded_multiple_of_its_budget(budget):
    built = []
    assert 0.999 * budget <= largest(lambda size: built.append(size) or size, budget) <= budget
    assert sum(built) < 20 * budget


def test_an_exponent_as_the_knob_is_never_overshot_by_much():
    tried = []
    assert largest(lambda size: tried.append(size) or 2**size, 2**18) == 18
    assert max(tried) <= 23


def test_the_search_ends_when_nothing_fits_or_everything_does():
    assert largest(lambda size: 100 + size, 50) == 0
    assert largest(lambda size: min(size, 10), 50) >= 10


@given(st.lists(st.integers(20, 200), min_size=3, max_size=5), st.integers(2, 50))
def test_a_shape_fills_its_budget_in_proportion(shape, ratio):
    budget = math.prod(shape) // ratio
    found = finest_shape(grid_of(*shape), math.prod, budget)
    assert 0.95 * budget <= math.prod(found) <= budget
    assert found == pytest.approx([n * ratio ** (-1 / len(shape)) for n in shape], abs=3)
