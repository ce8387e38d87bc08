"""Things whose embeddings are alike have like utilities."""

from dataclasses import dataclass

from ..._base.types import Floats, Matrix
from .columns import Columns


@dataclass(frozen=True, eq=False)
class Embedded(Columns):
    """A weight for each coordinate of a `Spectrum`. No one of them means more than another."""

    kind = "embedded"
    is_sparse = has_tails = False

    def __call__(self, inputs: Matrix) -> Floats:
        return inputs[:, self.start : self.stop].toarray()
