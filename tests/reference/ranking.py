"""Jamieson and Nowak's ambiguity test, one whole LP at a time, refereed by HiGHS."""

import numpy as np
from scipy.optimize import linprog


class Twin:
    def __init__(self, items, ideal_point):
        items = np.asarray(items, dtype=float)
        lift = -(items**2).sum(axis=1) if ideal_point else np.zeros(len(items))
        self.lifted = np.column_stack([items, lift])
        self.wins, self.ties = [], []

    def tell(self, a, b, sign):
        (self.wins if sign else self.ties).append((a, b) if sign > 0 else (b, a))

    def allows(self, wins):
        """Whether some weights, the last one positive, give these wins and the known answers."""
        width = self.lifted.shape[1]
        rows = [self.lifted[a] - self.lifted[b] for a, b in self.wins + wins] + [np.eye(width)[-1]]
        ties = [[*(self.lifted[a] - self.lifted[b]), 0] for a, b in self.ties] + [[0] * (width + 1)]
        result = linprog(
            np.eye(width + 1)[width],
            -np.column_stack([rows, np.ones(len(rows))]),
            -np.ones(len(rows)),
            ties,
            np.zeros(len(ties)),
            bounds=[(None, None)] * width + [(0, None)],
        )
        assert result.status == 0, result.message
        return result.fun < 0.5

    def is_ambiguous(self, a, b):
        return self.allows([(a, b)]) and self.allows([(b, a)])

    def proved(self, a, b):
        return int(self.allows([(a, b)])) - int(self.allows([(b, a)]))
