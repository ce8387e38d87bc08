"""An encoder does as its files say, and its cache and its download follow those files."""

import json
import os
import stat
import sys
import zipfile

import numpy as np
import pytest

import pairlearn as pl
from encoders import ONE_HOT, WORDS, graph, tokenizer, unit, write_encoder, write_files
from pairlearn._cli import main
from pairlearn.errors import FileFormatError, InputError, PairlearnError, PairlearnWarning
from support import HAS_ENCODER

pytestmark = pytest.mark.skipif(not HAS_ENCODER, reason="needs onnxruntime")
POOLING, TRANSFORMER = "1_Pooling/config.json", "sentence_bert_config.json"
GENERAL, TOKENIZER = "config_sentence_transformers.json", "tokenizer_config.json"
TEXT = "ant bee bee cat"
MEAN, MAX = unit(CLS=1, ant=1, bee=2, cat=1, SEP=1), unit(CLS=1, ant=1, bee=1, cat=1, SEP=1)
START, END = unit(CLS=1, ant=1, bee=1, SEP=1), unit(CLS=1, bee=1, cat=1, SEP=1)
PROMPT = {GENERAL: {"prompts": {"query": "dog ", "other": "ant "}, "default_prompt_name": "query"}}
CUTS = {"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
PADS = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 3, "pad_type_id": 0}
PADS |= {"pad_token": "dog", "pad_to_multiple_of": None}


def modules(*kinds):
    paths = ["", *(f"{number}_{kind}" for number, kind in enumerate(kinds, 1))]
    types = [f"sentence_transformers.models.{kind}" for kind in ("Transformer", *kinds)]
    return {"modules.json": [{"path": a, "type": b} for a, b in zip(paths, types, strict=True)]}


def vector(model, text=TEXT):
    return pl.Texts([text], model).vectors[0]


@pytest.mark.parametrize(
    ("mode", "flag", "right"),
    [
        ("cls", "cls_token", unit(CLS=1)),
        ("max", "max_tokens", MAX),
        ("mean", "mean_tokens", MEAN),
        ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens", MEAN),
        ("weightedmean", "weightedmean_tokens", unit(CLS=1, ant=2, bee=3 + 4, cat=5, SEP=6)),
        ("lasttoken", "lasttoken", unit(SEP=1)),
    ],
)
def test_each_pooling_in_both_spellings(tmp_path, mode, flag, right):
    flags = {"pooling_mode_mean_tokens": False, f"pooling_mode_{flag}": True}
    for config in ({"pooling_mode": mode}, flags):
        assert vector(write_encoder(tmp_path, {POOLING: config})) == pytest.approx(right)


def test_several_poolings_are_joined(tmp_path):
    total, first = np.array([1, 2, 1, 0, 0, 1, 1]), unit(CLS=1)
    for config, parts in [
        ({"pooling_mode": ["mean_sqrt_len_tokens", "cls"]}, [total / 6**0.5, first]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}, [first, total / 6]),
    ]:
        right = np.concatenate(parts) / np.linalg.norm(parts)
        assert vector(write_encoder(tmp_path, {POOLING: config})) == pytest.approx(right)


@pytest.mark.parametrize(
    ("files", "right"),
    [
        ({}, MEAN),
        ({"config.json": {"architectures": ["Qwen3ForCausalLM"]}}, unit(SEP=1)),
        (
            modules("Dropout", "Pooling") | {"2_Pooling/config.json": {"pooling_mode": "cls"}},
            unit(CLS=1),
        ),
        (PROMPT, unit(CLS=1, dog=1, ant=1, bee=2, cat=1, SEP=1)),
        ({GENERAL: PROMPT[GENERAL] | {"default_prompt_name": None}}, MEAN),
        (PROMPT | {POOLING: {"include_prompt": False}}, unit(ant=1, bee=2, cat=1, SEP=1)),
        (
            PROMPT | {POOLING: {"include_prompt": False, "pooling_mode": "weightedmean"}},
            unit(ant=3, bee=4 + 5, cat=6, SEP=7),
        ),
        ({POOLING: {"include_prompt": False}}, MEAN),
        ({GENERAL: {"truncate_dim": 2}}, unit(ant=1, bee=2)[:2]),
        ({"model.onnx": graph(["pooled"])}, MAX),
        ({"model.onnx": graph(["pooler_output", "last_hidden_state"])}, MEAN),
        ({"model.onnx": graph(inputs=["input_ids", "attention_mask", "position_ids"])}, MEAN),
        (
            modules("Pooling", "Dense")
            | {POOLING: {}, "model.onnx": graph(["token_embeddings", "sentence_embedding"])},
            MAX,
        ),
        ({"tokenizer.json": tokenizer(padding=PADS)}, MEAN),
        ({"tokenizer.json": tokenizer(truncation=CUTS), TOKENIZER: {"model_max_length": 6}}, MEAN),
        ({TRANSFORMER: {"max_seq_length": 6}, TOKENIZER: {"model_max_length": 4}}, MEAN),
        ({"config.json": {"max_position_embeddings": -1}}, MEAN),
    ],
)
def test_a_text_is_embedded_as_the_files_say(tmp_path, files, right):
    assert vector(write_encoder(tmp_path, files)) == pytest.approx(right)


@pytest.mark.parametrize(
    ("files", "right"),
    [
        ({TRANSFORMER: {"max_seq_length": 4}, TOKENIZER: {"model_max_length": 512}}, START),
        ({"sentence_roberta_config.json": {"max_seq_length": 4}}, START),
        ({TRANSFORMER: {"tokenizer_args": {"model_max_length": 4}}}, START),
        (
            {TRANSFORMER: {"max_seq_length": 9}, "config.json": {"max_position_embeddings": 4}},
            START,
        ),
        ({TOKENIZER: {"model_max_length": 4, "truncation_side": "left"}}, END),
        (
            {TOKENIZER: {"model_max_length": 1e30}, "tokenizer.json": tokenizer(truncation=CUTS)},
            START,
        ),
        ({"tokenizer.json": tokenizer(truncation=CUTS | {"direction": "Left"})}, END),
        (PROMPT | {TOKENIZER: {"model_max_length": 4}}, unit(CLS=1, dog=1, ant=1, SEP=1)),
    ],
)
def test_a_text_is_cut_as_the_files_say(tmp_path, files, right):
    with pytest.warns(PairlearnWarning, match=f"their {'last' if right is END else 'first'} 4 tok"):
        assert vector(write_encoder(tmp_path, files)) == pytest.approx(right)


def test_case_is_lowered_only_if_the_files_say(tmp_path):
    assert vector(write_encoder(tmp_path), "Ant") == pytest.approx(unit(CLS=1, UNK=1, SEP=1))
    write_files(tmp_path, {TRANSFORMER: {"do_lower_case": True}})
    assert vector(tmp_path, "Ant") == pytest.approx(unit(CLS=1, ant=1, SEP=1))


@pytest.mark.parametrize(
    ("name", "files", "n_prefixes"),
    [
        ("e5-small-v2", {}, 1),
        ("export", {"config.json": {"_name_or_path": "intfloat/multilingual-e5-base"}}, 1),
        ("multilingual-e5-large-instruct", {}, 0),
        ("e5-small-v2", {GENERAL: {"prompts": {"none": ""}, "default_prompt_name": "none"}}, 0),
    ],
)
def test_e5_gets_the_prefix_on_its_card(tmp_path, name, files, n_prefixes):
    words = [word.replace("dog", "query:") for word in WORDS]
    folder = write_encoder(tmp_path / name, files | {"tokenizer.json": tokenizer(words)})
    assert vector(folder, "ant") == pytest.approx(unit(CLS=1, dog=n_prefixes, ant=1, SEP=1))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (modules("Pooling", "Dense") | {POOLING: {}}, "has 'Dense'"),
        (modules("Pooling"), "needs 1_Pooling/config.json"),
        ({POOLING: {"pooling_mode": "median"}}, "pooling .*'median'"),
        ({POOLING: {"pooling_mode_median": True}}, "pooling .*median"),
        ({POOLING: b"{"}, "1_Pooling/config.json is not JSON"),
        ({"modules.json": [{}]}, "not as Sentence Transformers saves them"),
        ({GENERAL: {"default_prompt_name": "query"}}, "'query' is not among its prompts"),
        ({TRANSFORMER: {"modality_config": {"message": {}}}}, "chat template"),
        (
            PROMPT | {POOLING: {"include_prompt": False}, "model.onnx": graph(["pooled"])},
            "include_prompt",
        ),
        ({"model.onnx": graph(["logits"])}, "not a sentence encoder"),
        ({"model.onnx": graph(inputs=["input_ids", "pixel_values"])}, "takes 'pixel_values'"),
        ({"model.onnx": graph(weights="table.bin")}, "needs table.bin"),
        ({"model.onnx": b""}, "cannot be loaded"),
        ({"model.onnx": graph(weights="zeros"), "zeros": bytes(ONE_HOT.nbytes)}, "length 0"),
    ],
)
def test_a_model_that_cannot_be_followed_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=f"the model .* cannot be used: .*{cause}"):
        vector(write_encoder(tmp_path, files))


def test_the_other_interface_of_tokenizers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tokenizers.__version__", "1.0.1")
    with pytest.raises(PairlearnError, match=r"below 1.0, not 1.0.1: pip install"):
        vector(write_encoder(tmp_path))


@pytest.mark.parametrize("weights", ["model.onnx_data", f"parts/{'w' * 130}.bin"])
def test_the_cache_follows_each_file(tmp_path, weights):
    write_encoder(tmp_path, {"model.onnx": graph(weights=weights), weights: ONE_HOT.tobytes()})
    assert vector(tmp_path) == pytest.approx(MEAN)
    before = (tmp_path / weights).stat()
    write_files(tmp_path, {weights: ONE_HOT[:, ::-1].tobytes()})
    if sys.platform != "win32":  # as an archive with fixed times unpacks
        os.utime(tmp_path / weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert vector(tmp_path) == pytest.approx(MEAN[::-1])
    for files, right in [
        ({"model.onnx": graph()}, MEAN),
        ({POOLING: {"pooling_mode": "max"}}, MAX),
        (PROMPT, unit(CLS=1, dog=1, ant=1, bee=1, cat=1, SEP=1)),
        (
            {"tokenizer.json": tokenizer(["eel", *WORDS[1:]])},
            unit(CLS=1, dog=1, UNK=1, bee=1, cat=1, SEP=1),
        ),
    ]:
        assert vector(write_files(tmp_path, files)) == pytest.approx(right)


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_the_cache_is_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PAIRLEARN_CACHE", str(cache := tmp_path / "cache"))
    vector(write_encoder(tmp_path))
    (file,) = cache.iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (cache, file)] == [0o700, 0o600]
    file.chmod(0o644)
    vector(tmp_path)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


class Hub:
    """A stand-in for downloads. The client's own code still judges the copy on this machine."""

    NAME, COMMIT = "made-up/encoder", "c" * 40

    def __init__(self, cache, monkeypatch):
        import huggingface_hub

        self.files = modules("Pooling") | {
            POOLING: {"pooling_mode": "max"},
            "tokenizer.json": tokenizer(),
            "onnx/model.onnx": graph(weights="table.bin"),
            "onnx/table.bin": ONE_HOT.tobytes(),
        }
        self.repository = cache / "models--made-up--encoder"
        self.revisions, self.is_up = [], True
        self._real = huggingface_hub.snapshot_download
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(huggingface_hub, "snapshot_download", self._download)

    def deliver(self, names):
        write_files(self.repository, {"refs/main": self.COMMIT.encode()})
        snapshot = self.repository / "snapshots" / self.COMMIT
        return write_files(snapshot, {name: self.files[name] for name in names})

    def _download(self, name, allow_patterns, revision=None, local_files_only=False):
        from huggingface_hub.utils import filter_repo_objects

        if local_files_only:
            return self._real(name, allow_patterns=allow_patterns, local_files_only=True)
        if not self.is_up:
            raise ConnectionError("no network")
        self.revisions.append(revision)
        return self.deliver(filter_repo_objects(self.files, allow_patterns=allow_patterns))


@pytest.mark.parametrize("lacking", [None, POOLING, "tokenizer.json", "onnx/table.bin"])
def test_a_download_is_finished_at_its_revision_and_then_needs_no_hub(
    tmp_path, monkeypatch, lacking
):
    hub = Hub(tmp_path, monkeypatch)
    if lacking is not None:
        hub.deliver(hub.files.keys() - {lacking})
    hub.is_up = False
    with pytest.raises(InputError, match="Hugging Face hub: no network"):
        vector(hub.NAME)
    hub.is_up = True
    assert vector(hub.NAME) == pytest.approx(MAX)
    assert hub.revisions[0] == (lacking and hub.COMMIT)
    hub.is_up = False
    assert vector(hub.NAME) == pytest.approx(MAX)


KNOWN = ["ant ant", "ant bee", "bee cat", "cat dog", "dog dog"]
VOTES = pl.Comparisons(KNOWN[1:] * 5, KNOWN[:-1] * 5, 1)


def as_version_3(path):
    def without_settings(part):
        return {key: each for key, each in part.items() if key != "settings" or "model" not in part}

    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"], object_hook=without_settings) | {"version": 3}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("files", "is_old"),
    [
        (PROMPT | {POOLING: {"pooling_mode": "max"}}, False),
        (PROMPT | {POOLING: {"pooling_mode": "max"}}, True),
        (modules("Pooling", "Dense") | {POOLING: {}}, True),
    ],
)
def test_a_stored_model_embeds_as_it_did(tmp_path, monkeypatch, capsys, files, is_old):
    """Version 3 read none of these files, so it would have made the same model with them."""
    monkeypatch.chdir(tmp_path)
    folder = write_encoder(tmp_path / "encoder")
    model = pl.PreferenceModel().fit(VOTES, items=pl.Texts(KNOWN, folder))
    (right,) = model.utility(pl.Texts([TEXT], vectors=[MEAN]))
    model.save("model")
    if is_old:
        as_version_3("model")
    write_files(folder, files)
    pl.load("model").save("again")
    assert pl.load("again").utility([TEXT]) == pytest.approx([right], abs=1e-5)
    (tmp_path / "new.csv").write_text(f"text\n{TEXT}\n")
    assert main(["score", "model", "new.csv", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["scores"]
    assert row["utility"] == pytest.approx(right, abs=1e-5)


def test_texts_embedded_under_other_settings_are_embedded_again(tmp_path):
    model = pl.PreferenceModel().fit(VOTES, items=pl.Texts(KNOWN, write_encoder(tmp_path)))
    right = model.utility(pl.Texts([TEXT], vectors=[MEAN]))
    write_files(tmp_path, {POOLING: {"pooling_mode": ["cls", "max"]}})
    assert model.utility(pl.Texts([TEXT], tmp_path)) == pytest.approx(right, abs=1e-5)


def test_damaged_settings_are_noticed(tmp_path):
    texts = pl.Texts(KNOWN, write_encoder(tmp_path))
    object.__setattr__(texts._vectors.settings, "pooling", ("median",))
    pl.PreferenceModel().fit(VOTES, items=texts).save(tmp_path / "model")
    with pytest.raises(FileFormatError, match="damaged.*median"):
        pl.load(tmp_path / "model")
