import contextlib
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pairlearn as pl
from pairlearn import errors

ELEMENTS = ["007", 7, ("a", 1), 2.5]
SETS = pl.Sets.from_matrix(pl.Sets.random(4, 60, random_state=0).to_matrix(), elements=ELEMENTS)


@pytest.fixture(scope="module")
def model():
    support = pl.features.Fourier(support=[{element} for element in ELEMENTS] + [{7, "007"}])
    comparator = pl.LandmarkComparator(features=support, random_state=np.int64(3))
    return comparator.fit(SETS, pl.oracles.from_function(len))


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)


def test_labels_and_options_survive(model, path):
    loaded = pl.load(path)
    assert loaded.elements_ == tuple(ELEMENTS)
    assert (loaded.features, loaded.random_state) == (model.features, 3)


@settings(max_examples=300)
@given(data=st.data())
def test_damage_is_refused_or_harmless(model, path, data):
    content = bytearray(path.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    content[position] ^= data.draw(st.integers(1, 255))
    damaged = path.with_name("damaged")
    damaged.write_bytes(content[:position] if data.draw(st.booleans()) else content)
    with contextlib.suppress(errors.FileFormatError):
        loaded = pl.load(damaged)
        assert np.array_equal(loaded.compare(SETS, SETS[::-1]), model.compare(SETS, SETS[::-1]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(version=99), "upgrade pairlearn"),
        (lambda document: document.update(kind="os.system"), "damaged"),
        (lambda document: document["state"]["fit"]["terms"]["groups"].pop(), "do not fit"),
        (lambda document: document["state"]["fit"]["weights"].update(dtype="|O"), "type"),
        (lambda document: document["state"]["fit"]["weights"].update(shape=[10**12]), "damaged"),
    ],
)
def test_a_file_that_does_not_add_up_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(errors.FileFormatError, match=message):
        pl.load(path)


def test_a_file_that_unpacks_to_something_huge_is_refused(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("arrays/9", bytes(140 << 20))
    with pytest.raises(errors.FileFormatError, match="would unpack"):
        pl.load(path)


def test_missing_files_and_folders(model, tmp_path):
    with pytest.raises(errors.MissingFileError, match="absent"):
        pl.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "model")


def test_a_failed_save_keeps_the_old_file(model, path, monkeypatch):
    before = path.read_bytes()

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(errors.FileAccessError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
