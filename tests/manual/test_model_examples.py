"""The examples that train a graph network and generate text. Neither test uses the network."""

import json
import re
import runpy
import sys

import numpy as np
import pytest
from paths import ROOT

import rushlight as rl

GCN, TEXT = (runpy.run_path(str(ROOT / "examples" / name)) for name in ("train_gcn.py", "generate_text.py"))
GRAPH = {
    "labels.txt": "0\n1\n0\n1\n0\n1\n",
    "features.txt": "0\n1\n0 2\n1 2\n\n\n",
    "edges.txt": "0 2\n1 3\n2 4\n3 5\n",
    "split.txt": "train 0 2\nval 2 4\ntest 4 6\n",
}


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(example, *args):
        monkeypatch.setattr(sys, "argv", ["example.py", *map(str, args)])
        example["main"]()
        return capsys.readouterr().out

    return run_example


def saved(folder, files, **options):
    for name, text in files.items():
        (folder / name).write_text(text, **options)
    return folder


def accuracy_in(output):
    return float(re.search(r"Test accuracy ([\d.]+)%", output)[1])


def test_the_network_finds_the_planted_communities(run):
    output = run(GCN, "--epochs", 40)
    assert "synthetic" in output.splitlines()[0] and "epoch   20/40" in output and accuracy_in(output) > 80


def test_a_folder_saved_on_windows_trains_alike(run, tmp_path):
    clean = run(GCN, saved(tmp_path, GRAPH), "--epochs", 40)
    padded = {name: text.replace(" ", "\t") + "\n" for name, text in GRAPH.items()}
    other = run(GCN, saved(tmp_path, padded, encoding="utf-8-sig", newline="\r\n"), "--epochs", 40)
    assert accuracy_in(clean) == 100 and clean.splitlines()[:-1] == other.splitlines()[:-1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("edges.txt", "0 2\n1 6\n", "edges.txt, line 2: expected 2 whole numbers from 0 to 5"),
        ("labels.txt", "0\ncat\n", "labels.txt, line 2"),
        ("features.txt", "0\n", "one line for each of the 6 labels"),
        ("split.txt", "train 0 2\n", "`val START STOP`"),
    ],
)
def test_a_bad_folder_is_explained(run, tmp_path, name, text, message):
    with pytest.raises(SystemExit, match=message):
        run(GCN, saved(tmp_path, GRAPH | {name: text}))


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    shapes = {"ln_1": (8,), "ln_2": (8,), "attn.c_attn": (8, 24), "attn.c_proj": (8, 8)}
    shapes |= {"mlp.c_fc": (8, 32), "mlp.c_proj": (32, 8)}
    shapes = {f"h.{n}.{name}": shape for n in range(2) for name, shape in shapes.items()} | {"ln_f": (8,)}
    found = {"wte.weight": rng.normal(size=(26, 8)), "wpe.weight": 4 * rng.normal(size=(16, 8))}
    for name, shape in shapes.items():
        found |= {f"{name}.weight": rng.normal(size=shape), f"{name}.bias": 0.1 * rng.normal(size=shape[-1])}
    return {name: array.astype(np.float32) for name, array in found.items()}


CONFIG = {"model_type": "gpt2", "n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 16, "vocab_size": 26}


def plain_greedy(w, tokens, count):
    """With no cache: the whole text goes through the model for each new token."""

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    for _ in range(count):
        x = w["wte.weight"][tokens].astype(np.float64) + w["wpe.weight"][: len(tokens)]
        for block in ("h.0", "h.1"):
            q, k, v = dense(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn").reshape(-1, 3, 2, 4).transpose(1, 2, 0, 3)
            scores = np.tril(np.exp(q @ k.mT / 2))
            x = x + dense(np.hstack(scores / scores.sum(-1, keepdims=True) @ v), f"{block}.attn.c_proj")
            h = dense(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
            x = x + dense(h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), f"{block}.mlp.c_proj")
        tokens = [*tokens, int((w["wte.weight"] @ norm(x[-1], "ln_f")).argmax())]
    return tokens[-count:]


def test_the_cached_model_agrees_with_a_plain_one(weights):
    model = TEXT["GPT2"](CONFIG)
    model.load_state_dict({name: rl.from_numpy(array) for name, array in weights.items()})
    expected = plain_greedy(weights, [0, 1, 2], 12)
    assert len(set(expected)) > 3 and list(TEXT["generate"](model, [0, 1, 2], 12)) == expected
    model.end = expected[4]
    assert list(TEXT["generate"](model, [0, 1, 2], 12)) == expected[: expected.index(model.end)]


def test_sampling_follows_the_likeliest_tokens():
    rl.manual_seed(0)
    logits = 2 * rl.tensor([1.0, 0.5, 3.0]).log()
    drawn = [TEXT["choose"](logits, 2, 2) for _ in range(1000)]
    assert set(drawn) == {0, 2} and drawn.count(2) == pytest.approx(750, abs=50)


def test_text_comes_from_a_folder(run, tmp_path, weights):
    safetensors = pytest.importorskip("safetensors.numpy")
    pytest.importorskip("tokenizers", "1")
    letters = "abcdefghijklmnopqrstuvwxyz"
    model = {"type": "BPE", "vocab": {letter: n for n, letter in enumerate(letters)}, "merges": []}
    tokenizer = {"version": "1.0", "model": model, "decoder": {"type": "Fuse"}}
    with pytest.raises(SystemExit, match=r"has no model\.safetensors"):
        files = {"config.json": json.dumps(CONFIG), "tokenizer.json": json.dumps(tokenizer)}
        run(TEXT, "--model", saved(tmp_path, files))
    stored = {f"transformer.{name}": array for name, array in (weights | {"h.0.attn.bias": np.ones(1)}).items()}
    safetensors.save_file(stored, tmp_path / "model.safetensors")

    def text(*options):
        return run(TEXT, "abc", "--model", tmp_path, "--tokens", 12, *options)

    assert text("--temperature", 0) == "abc" + "".join(letters[n] for n in plain_greedy(weights, [0, 1, 2], 12)) + "\n"
    assert text("--seed", 1, "--temperature", 5) == text("--seed", 1, "--temperature", 5) != text("--temperature", 0)
    with pytest.raises(SystemExit, match="exceed the model's 16"):
        text("--tokens", 14)
