"""Runs `pairlearn rank --judge` against llama.cpp's server on loopback.

The model is far too small to judge. This checks the protocol: that replies, log probabilities and
counts of tokens are read, and that a bad key stops the run.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it gives NumPy the weights' bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL, BUDGET, SECONDS_TO_START = "HuggingFaceTB/SmolLM2-135M-Instruct", 20, 120
ANIMALS = ("ant", "mouse", "cat", "dog", "sheep", "horse", "elephant", "whale")


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    kinds = [gguf.TokenType.NORMAL] * len(numbers)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(numbers, key=numbers.get))
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(target: Path) -> None:
    """The hub has this model as safetensors, and the server reads GGUF."""
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(draft := target.with_suffix(".part"), "llama")
    for setting, add in {
        "num_hidden_layers": writer.add_block_count,
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[setting])
    describe_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # llama.cpp rotates neighbouring rows of a head, where the hub's layout pairs its two halves.
    head = config["hidden_size"] // config["num_attention_heads"]
    interleaved = np.arange(head).reshape(2, -1).T.ravel()
    for name, weights in load_file(folder / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[(np.arange(0, len(weights), head)[:, None] + interleaved).ravel()]
        weights = weights.astype(np.float32 if weights.ndim == 1 else np.float16)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def wait_for(server: subprocess.Popen[bytes], url: str) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(SECONDS_TO_START):
        try:
            return opener.open(f"{url}/health", timeout=5).close()
        except OSError:
            if server.poll() is not None:
                break
            time.sleep(1)
    sys.exit("llama-server did not start")


def check(url: str, key: str, folder: Path) -> None:
    (folder / "texts.csv").write_text("\n".join(["text", *(f"An old {each}" for each in ANIMALS)]))
    command = [sys.executable, "-m", "pairlearn", "rank", "texts.csv", "--text", "text", "--json"]
    command += ["--judge", MODEL, "--prompt", "Which animal is larger?", "--base-url", f"{url}/v1"]
    command += ["--workers", "4", "--budget", str(BUDGET)]

    def run(key: str) -> subprocess.CompletedProcess[str]:
        variables = os.environ | {"OPENAI_API_KEY": key}
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        print(done.stderr)
        return done

    refused = run("wrong")
    assert refused.returncode == 2 and "refused the key" in refused.stderr
    result = json.loads(run(key).stdout)
    assert result["questions"] == BUDGET and result["prompt_tokens"] > result["calls"] >= BUDGET
    assert (folder / "texts.csv.answers.jsonl").read_text().count('"chance"') == BUDGET
    print("The protocol works.")


def main(model: Path) -> None:
    if not shutil.which("llama-server"):
        sys.exit("llama-server is not on the PATH: install llama.cpp, as from conda-forge")
    if not model.exists():
        convert(model)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, key = spare.getsockname()[1], secrets.token_hex()
    command = ["llama-server", "--model", str(model), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", key, "--parallel", "4", "--ctx-size", "2048", "--log-disable"]
    with subprocess.Popen(command) as server, tempfile.TemporaryDirectory() as folder:
        try:
            wait_for(server, url := f"http://127.0.0.1:{port}")
            check(url, key, Path(folder))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
