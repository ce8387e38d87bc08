"""A study's keys stay in their own file, no link is lost, and its log stays private."""

import json
import os
import pickle
import shutil
import zipfile

import pytest

import pairlearn as pl
from pairlearn import errors
from pairlearn._base.files import replacing
from pairlearn._cli import main
from pairlearn._study.keys import Keys, keys_path, read_keys
from pairlearn._study.log import open_log, reopen_log
from pairlearn._web.serving import _keys_of
from support import ROOT, posix_only

pytestmark = posix_only
FOLDER = ROOT / "tests" / "fixtures" / "v2" / "kinds"
OLD_LOG = FOLDER / "served-items.jsonl"
OLD_KEYS = Keys.of(json.loads(OLD_LOG.read_text().splitlines()[2]))
ITEMS = json.loads((FOLDER / "expected.json").read_text())["served"]["served-items"]["items"]


@pytest.fixture
def items(written):
    return pl.read_items(written(ITEMS))


@pytest.fixture
def log(tmp_path):
    """An old one, which holds its keys and which anyone may read."""
    (log := tmp_path / "log").write_bytes(OLD_LOG.read_bytes())
    log.chmod(0o644)
    return log


def mode(path):
    return path.stat().st_mode & 0o777


def holds_keys(content):
    return OLD_KEYS.key.encode() in content or OLD_KEYS.owner_key.encode() in content


def served(log):
    """The keys that a server would use."""
    if log.exists():
        study = reopen_log(log)
    else:
        study = open_log(log, pl.Sets.from_iterables([{1}, {2}]), 0, 1.0, private=True)[0]
    try:
        return _keys_of(study, log)
    finally:
        study.journal.close()


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("opener", ["learner", "command", "link"])
def test_keys_leave_an_old_log_that_is_opened_for_writing(log, items, tmp_path, opener, version):
    header, *before = map(json.loads, log.read_text().splitlines())
    log.write_text("".join(json.dumps(x) + "\n" for x in [header | {"version": version}, *before]))
    (link := tmp_path / "link").symlink_to(log)
    if opener == "command":
        assert main(["include", str(log), "ann"]) == 0
    else:
        pl.ActiveLearner(items, log=link if opener == "link" else log).close()
    before[1] = {"id": 2, "event": "served", "digest": OLD_KEYS.digest}
    assert list(map(json.loads, log.read_text().splitlines())) == [header | {"version": 4}, *before]
    assert mode(log) == mode(tmp_path / "log.keys") == 0o600
    assert served(log) == served(link) == OLD_KEYS and link.is_symlink()


def test_reading_an_old_log_or_refusing_it_writes_nothing(log, tmp_path):
    pl.read_comparisons(log)
    with pytest.raises(errors.FileFormatError, match="other items"):
        pl.ActiveLearner([1, 2, 3], log=log)
    assert log.read_bytes() == OLD_LOG.read_bytes() and list(tmp_path.iterdir()) == [log]


@pytest.mark.parametrize("failing", ["log.keys", "log"])
def test_a_move_that_fails_at_either_file_loses_no_link(log, monkeypatch, failing):
    def replace(draft, target):
        assert mode(draft) == 0o600
        if target.name == failing:
            raise PermissionError(13, "Permission denied")
        os.replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", replace)
        with pytest.raises(errors.FileAccessError, match=f"cannot write .*{failing}: Permission"):
            reopen_log(log)
    assert log.read_bytes() == OLD_LOG.read_bytes() and served(log) == OLD_KEYS
    assert not holds_keys(log.read_bytes())


def test_a_learner_that_was_saved_with_keys_drops_them(log, items, tmp_path):
    with pl.ActiveLearner(items, log=log) as learner:
        learner.save(path := tmp_path / "learner")
        assert not holds_keys(pickle.dumps(learner))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"]) | {"version": 3}
    document["state"]["events"][1] = {"id": 2, "event": "served", **vars(OLD_KEYS)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    path.chmod(0o644)
    (loaded := pl.load(path)).save(path)
    assert loaded.answers == learner.answers and mode(path) == 0o600
    assert not holds_keys(path.read_bytes() + pickle.dumps(loaded))


def test_old_links_open_only_their_own_study(log, tmp_path):
    served(log)
    log.rename(aside := tmp_path / "aside")
    new = served(log)
    assert new.key != OLD_KEYS.key and new.owner_key != OLD_KEYS.owner_key and served(log) == new
    aside.replace(log)
    assert served(log) == OLD_KEYS


def test_a_log_without_its_key_file_gets_new_links_until_that_is_back(log, tmp_path):
    served(log)
    shutil.copyfile(log, copy := tmp_path / "copy")
    with pytest.warns(errors.PairlearnWarning, match=r"not in .*copy\.keys, so its links are new"):
        new = served(copy)
    assert new != OLD_KEYS and served(copy) == new and mode(copy) == 0o600
    shutil.copyfile(keys_path(log), keys_path(copy)).chmod(0o644)
    assert served(copy) == OLD_KEYS and mode(keys_path(copy)) == 0o600


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "damaged"),
        (lambda text: text[:-20], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace(OLD_KEYS.owner_key, ""), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade pairlearn"),
    ],
)
def test_a_damaged_key_file_is_refused_and_left_alone(log, damage, cause):
    served(log)
    assert read_keys(log) == {OLD_KEYS.digest: OLD_KEYS}
    keys_path(log).write_text(damaged := damage(keys_path(log).read_text()))
    before = log.read_bytes()
    with pytest.raises(errors.FileFormatError, match=cause):
        served(log)
    assert (keys_path(log).read_text(), log.read_bytes()) == (damaged, before)


@pytest.mark.parametrize("kept_bytes", [None, 0, 200])
def test_a_log_that_a_learner_makes_whole_is_private(log, items, kept_bytes):
    with pl.ActiveLearner(items, log=log):
        whole = log.read_bytes()
        log.unlink()
        if kept_bytes is not None:
            log.write_bytes(whole[:kept_bytes])
    assert (log.read_bytes(), mode(log)) == (whole, 0o600)


@pytest.mark.parametrize("old", [0o600, 0o640, 0o666])
def test_a_draft_is_never_more_open_than_the_file_that_it_replaces(log, old):
    log.chmod(old)
    with replacing(log) as draft:
        assert os.fstat(draft.fileno()).st_mode & 0o777 & ~old == 0
    assert mode(log) == old
