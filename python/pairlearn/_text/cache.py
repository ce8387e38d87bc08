"""Vectors of texts, kept on disk so that each is worked out once. The texts are not kept."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from .._base.progress import progress_bar
from .._base.types import Floats
from .._base.validation import warn
from .encoder import SentenceEncoder

# Ctrl-C loses no more than so many, which is a second or two of work.
_TEXTS_A_COMMIT = 100


def embed(texts: Sequence[str], encoder: SentenceEncoder) -> Floats:
    """A row for each text, in single precision."""
    found = list[tuple[bytes, bool]]()
    with progress_bar("embedding", len(texts)) as report:
        try:
            with closing(_database()) as database:
                for start in range(0, len(texts), _TEXTS_A_COMMIT):
                    found += _through(database, encoder, texts[start : start + _TEXTS_A_COMMIT])
                    report(len(found))
        except (sqlite3.Error, OSError) as error:
            warn(f"the embeddings cannot be cached ({error}): set PAIRLEARN_CACHE to a folder")
            for text in texts[len(found) :]:
                found.append(_encoded(encoder, text))
                report(len(found))
    if n_cut := sum(is_cut for _, is_cut in found):
        end = "first" if encoder.settings.truncation_side == "right" else "last"
        warn(
            f"{n_cut:,} of {len(texts):,} texts are too long for {encoder.model}, which reads only "
            f"their {end} {encoder.settings.max_tokens:,} tokens. A judge still sees them whole"
        )
    return np.array([np.frombuffer(vector, "<f4") for vector, _ in found], np.float32)


def _database() -> sqlite3.Connection:
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("PAIRLEARN_CACHE") or user_cache_dir("pairlearn"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # A vector tells much of its text. SQLite gives its journal the mode of this file.
    (path := folder / "embeddings-1.sqlite").touch(0o600)
    path.chmod(0o600)  # if it was there already
    database = sqlite3.connect(path)
    database.execute("create table if not exists vectors (key blob primary key, vector, is_cut)")
    return database


def _through(
    database: sqlite3.Connection, encoder: SentenceEncoder, texts: Sequence[str]
) -> list[tuple[bytes, bool]]:
    found, fresh = [], []
    for text in texts:
        key = hashlib.sha256(f"{encoder.identity}\n{text}".encode(errors="replace")).digest()
        query = "select vector, is_cut from vectors where key = ?"
        if (row := database.execute(query, (key,)).fetchone()) is None:
            fresh.append((key, *(row := _encoded(encoder, text))))
        found.append(row)
    with database:
        database.executemany("insert or replace into vectors values (?, ?, ?)", fresh)
    return found


def _encoded(encoder: SentenceEncoder, text: str) -> tuple[bytes, bool]:
    vector, is_cut = encoder(text.encode(errors="replace").decode())
    return vector.astype("<f4").tobytes(), is_cut
