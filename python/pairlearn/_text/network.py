"""A model's tokenizer and its ONNX graph, loaded."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Floats
from ..errors import InputError, PairlearnError
from .folder import Folder, Stamp

_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


class Network:
    """Turns a text into tokens, and tokens into vectors. Threads may share it."""

    def __init__(self, files: tuple[Stamp, ...]) -> None:
        import onnxruntime
        import tokenizers

        if not tokenizers.__version__.startswith("0."):  # pip keeps it if the extra is not named
            raise PairlearnError(
                f"embedding needs tokenizers below 1.0, not {tokenizers.__version__}: "
                "pip install 'pairlearn[text]'"
            )
        self.files = files
        tokenizer, graph = (str(each.path) for each in files[:2])
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer)
            self._session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        except Exception as error:  # neither library has one base for its errors
            raise InputError(f"it cannot be loaded: {error}") from None
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        self._inputs: list[str] = [each.name for each in self._session.get_inputs()]
        if unknown := [name for name in self._inputs if name not in _INPUTS]:
            raise InputError(f"it is not a sentence encoder, since it takes {listed(unknown)}")
        # These two are often only what the tokenizer was last called with before it was saved.
        self.truncation: dict[str, Any] = self._tokenizer.truncation or {}
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def tokens(self, text: str, max_tokens: int, side: str) -> tuple[list[int], bool]:
        """The ids of a text within its special tokens, and whether it was cut on that side."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        room = max(0, max_tokens - self._tokenizer.num_special_tokens_to_add(False))
        if is_cut := len(encoding) > room:
            encoding.truncate(room, direction=side)
        return self._tokenizer.post_process(encoding).ids, is_cut

    def prefix_length(self, prefix: str) -> int:
        """How many tokens come before the text: not the special one that closes it."""
        is_special = self._tokenizer.encode(prefix).special_tokens_mask
        return len(is_special) - sum(is_special[-1:])

    def run(self, tokens: list[int], output: str) -> Floats:
        """A vector for each token, or one vector if the graph pools them."""
        ids = np.array([tokens], np.int64)
        positions = np.arange(len(tokens), dtype=np.int64)[None]
        values = ids, np.ones_like(ids), np.zeros_like(ids), positions
        known = dict(zip(_INPUTS, values, strict=True))
        try:
            (batch,) = self._session.run([output], {name: known[name] for name in self._inputs})
        except Exception as error:
            raise InputError(f"it failed on a text of {len(tokens):,} tokens: {error}") from None
        if batch.ndim not in (2, 3):
            raise InputError(f"it is not a sentence encoder, since {output!r} holds no vectors")
        return batch[0].astype(np.float32, copy=False)


# A network can take gigabytes, and one whose files have changed is never used again.
_loaded = lru_cache(maxsize=2)(Network)


def network_in(folder: Folder) -> Network:
    """The network of these files as they are now, which is loaded once."""
    files = folder.network_files()
    if missing := [each for each in files if not folder.has(each)]:
        raise InputError(f"it needs {' and '.join(missing)}")
    return _loaded(tuple(Stamp.of(folder.path / each) for each in files))
