"""A sentence encoder in ONNX, from a folder or the Hugging Face hub."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .._base.extras import require_extra
from .._base.types import Floats
from ..errors import InputError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""90 MB, for English, under the Apache licence."""
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_OTHER_FILES = ("*.json", "onnx/model.onnx_data", "model.onnx_data")
# That of BERT and its kin, for a model whose files state none.
_USUAL_TOKENS = 512


class Encoder:
    def __init__(self, model: str) -> None:
        require_extra("text", "embedding")
        self._folder = Path(model) if Path(model).is_dir() else _downloaded(model)
        if (network := _network_in(self._folder)) is None:
            raise InputError(f"the model {model!r} needs tokenizer.json and {_NETWORKS[0]}")
        self._model, self._network, status = model, network, network.stat()
        self.identity = f"{network.resolve()} {status.st_size} {status.st_mtime_ns}"
        """It changes if the weights do."""

    def _setting(self, file: str, name: str) -> Any:
        path = self._folder / file
        return json.loads(path.read_bytes()).get(name) if path.is_file() else None

    @cached_property
    def most_tokens(self) -> int:
        stated = [
            self._setting("sentence_bert_config.json", "max_seq_length"),
            self._setting("tokenizer_config.json", "model_max_length"),
            self._setting("config.json", "max_position_embeddings"),
        ]
        return int(min(filter(None, stated), default=_USUAL_TOKENS))

    @cached_property
    def _parts(self) -> tuple[Any, Any, Any, bool]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        try:
            return (
                Tokenizer.from_file(str(self._folder / "tokenizer.json")).compile(),
                Truncation(self.most_tokens),
                onnxruntime.InferenceSession(self._network, providers=["CPUExecutionProvider"]),
                bool(self._setting("1_Pooling/config.json", "pooling_mode_cls_token")),
            )
        except Exception as error:  # neither library has one base for its errors
            raise InputError(f"the model {self._model!r} cannot be loaded: {error}") from None

    def __call__(self, text: str) -> tuple[Floats, bool]:
        """A vector of length 1, and whether the text was cut. Each text goes alone, so that its
        vector does not depend on its company."""
        tokenizer, truncation, session, pools_first = self._parts
        tokens = tokenizer.encode(text, padding=None, truncation=None).ids
        if is_cut := len(tokens) > self.most_tokens:
            tokens = tokenizer.encode(text, padding=None, truncation=truncation).ids
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        wanted = {each.name for each in session.get_inputs()}
        if wanted - known.keys():
            raise InputError(f"the model {self._model!r} is not a sentence encoder")
        by_token = np.atleast_2d(session.run(None, {name: known[name] for name in wanted})[0][0])
        vector = by_token[0] if pools_first else by_token.mean(axis=0)
        return vector / np.linalg.norm(vector), is_cut


def _network_in(folder: Path) -> Path | None:
    found = (folder / name for name in _NETWORKS if (folder / "tokenizer.json").is_file())
    return next(filter(Path.is_file, found), None)


def _downloaded(model: str) -> Path:
    """A copy on this machine comes first, so that a model does not change under a study."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        kept = try_to_load_from_cache(model, "tokenizer.json")
        if isinstance(kept, str) and _network_in(Path(kept).parent):
            return Path(kept).parent
        return Path(snapshot_download(model, allow_patterns=[*_NETWORKS, *_OTHER_FILES]))
    except Exception as error:  # those of its HTTP client share no base with its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"the model {model!r} is no folder, and could not be had from the Hugging Face hub: "
            f"{cause}"
        ) from None
