"""Intervals hold, without being wide, on many ordinary kinds of study."""

import pytest

from studies import DESIGNS, score


@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_and_chances_are_true(name):
    found = score(DESIGNS[name])
    assert not found.shortfalls(DESIGNS[name]), found
