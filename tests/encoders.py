"""Sentence encoders so small that their vectors can be worked out by hand."""

import json

import numpy as np

WORDS = ["ant", "bee", "cat", "dog", "[UNK]", "[CLS]", "[SEP]"]
ONE_HOT = np.eye(len(WORDS), dtype="<f4")
_FLOAT, _INT64 = 1, 7


def unit(**weights):
    """The vector of length 1 with these weights on the one-hot vectors of words."""
    vector = np.array([weights.get(word.strip("[]"), 0) for word in WORDS], float)
    return vector / np.linalg.norm(vector)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Protobuf, from pairs of a field's number and its value."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _port(name, kind):
    return _message((1, name), (2, _message((1, _message((1, kind))))))


def graph(outputs=("last_hidden_state",), weights=None, inputs=("input_ids",)):
    """ONNX that looks each token up in a table, which is in the file `weights` if that is named.
    An output whose name has "sentence" or "pool" in it is the tokens' maximum."""
    content = [(9, ONE_HOT.tobytes())]
    if weights is not None:
        content = [(13, _message((1, "location"), (2, weights))), (14, 1)]
    table = _message((1, len(WORDS)), (1, len(WORDS)), (2, _FLOAT), (8, "table"), *content)
    over_tokens = [
        (5, _message((1, "axes"), (8, 1), (20, 7))),
        (5, _message((1, "keepdims"), (3, 0), (20, 2))),
    ]
    nodes = [_message((1, "table"), (1, "input_ids"), (2, "rows"), (4, "Gather"))]
    for name in outputs:
        is_pooled = "sentence" in name or "pool" in name
        operator = [(4, "ReduceMax"), *over_tokens] if is_pooled else [(4, "Identity")]
        nodes.append(_message((1, "rows"), (2, name), *operator))
    body = _message(
        *((1, node) for node in nodes),
        (2, "lookup"),
        (5, table),
        *((11, _port(name, _INT64)) for name in inputs),
        *((12, _port(name, _FLOAT)) for name in outputs),
    )
    return _message((1, 8), (7, body), (8, _message((2, 13))))


def tokenizer(words=WORDS, **parts):
    """It splits at spaces, minds case, and puts a text between [CLS] and [SEP]."""
    ids = {word: number for number, word in enumerate(words)}
    special = {name: [f"[{name.upper()}]", ids[f"[{name.upper()}]"]] for name in ("cls", "sep")}
    return {
        "version": "1.0",
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", **special},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": "[UNK]"},
    } | parts


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_raw = isinstance(content, bytes)
        (folder / name).write_bytes(content if is_raw else json.dumps(content).encode())
    return folder


def write_encoder(folder, files=None):
    return write_files(
        folder, {"tokenizer.json": tokenizer(), "model.onnx": graph()} | (files or {})
    )
