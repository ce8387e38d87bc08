"""Algorithm 1 done literally: one whole LP for every pair of landmarks, refereed by HiGHS."""

from itertools import combinations

import numpy as np
from scipy.optimize import linprog


def encode(matrix, degree, basis):
    test = {
        "and": lambda block: block.all(axis=1),
        "or": lambda block: block.any(axis=1),
        "parity": lambda block: (-1.0) ** block.sum(axis=1),
    }[basis]
    sizes = range(1, degree + 1)
    groups = [group for size in sizes for group in combinations(range(matrix.shape[1]), size)]
    return np.column_stack([test(matrix[:, group]) for group in groups]).astype(float)


def has_positive_direction(rows):
    """With a slack the LP is always feasible, and its optimum is 0 or 1."""
    n_rows, width = rows.shape
    result = linprog(
        np.eye(width + 1)[width],
        -np.column_stack([rows, np.ones(n_rows)]),
        -np.ones(n_rows),
        bounds=[(None, None)] * width + [(0, None)],
    )
    assert result.status == 0, result.message
    return result.fun < 0.5


def signed_rows(features, values, low, high):
    rows = np.column_stack([features, np.ones(len(features))])
    return np.vstack([-rows[values <= low], rows[values >= high]])


def minimal_pairs(features, values, landmark_values, keep=has_positive_direction):
    marks = np.unique(landmark_values)
    kept = [
        (i, j)
        for i, j in combinations(range(len(marks)), 2)
        if keep(signed_rows(features, values, marks[i], marks[j]))
    ]
    return [
        [i, j] for i, j in kept if not any((a, b) != (i, j) and i <= a and b <= j for a, b in kept)
    ]


def place_one_at_a_time(landmarks, others, oracle):
    """The questions of releases before 0.4: binary insertion, and then a search for each set."""
    marks = []
    for each in [*landmarks, *others]:
        low, high, outcome = 0, len(marks), None
        while low < high and outcome != "tie":
            middle = (low + high) // 2
            outcome = oracle(each, marks[middle])
            low, high = (middle + 1, high) if outcome == "first" else (low, middle)
        if each in landmarks and outcome != "tie":
            marks.insert(low, each)
    return marks
