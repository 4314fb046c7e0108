"""Inputs shared by the workloads. Nothing here imports a tensor library."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Library = Any  # the module under test: torch, or something that stands in for it
Tensor = Any
Module = Any
Result = dict[str, Any]  # numbers and nested lists of numbers
Job = Callable[[], Result]


class Cora(NamedTuple):
    edges: np.ndarray  # (2, E) int64, every link in both directions
    features: np.ndarray  # (N, 1433) float32, each row sums to one
    labels: np.ndarray  # (N,) int64
    split: dict[str, np.ndarray]  # "train", "val", "test" -> (N,) bool


def load_cora(*, self_loops: bool = False) -> Cora:
    if not os.environ.get("CORA_DIR"):
        raise FileNotFoundError("set CORA_DIR to the folder of the Cora data; see README.md")
    folder = Path(os.environ["CORA_DIR"])
    labels = np.loadtxt(folder / "labels.txt", dtype=np.int64)
    nodes = np.arange(len(labels), dtype=np.int64)

    links = np.loadtxt(folder / "edges.txt", dtype=np.int64).T
    parts = [links, links[::-1]] + ([np.stack([nodes, nodes])] if self_loops else [])
    edges = np.ascontiguousarray(np.concatenate(parts, axis=1))

    features = np.zeros((len(nodes), 1433), dtype=np.float32)
    for node, line in enumerate((folder / "features.txt").read_text().splitlines()):
        words = [int(word) for word in line.split()]
        features[node, words] = 1 / len(words)

    split = {}
    for line in (folder / "split.txt").read_text().splitlines():
        name, start, stop = line.split()
        split[name] = (nodes >= int(start)) & (nodes < int(stop))
    return Cora(edges, features, labels, split)


def checkpoint(repo: str) -> Path:
    """Find a model in the Hugging Face cache, downloading it if it is not there.

    The cache is searched directly so that a timed process neither imports the hub
    client nor waits for the network.
    """
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"))
    cache = Path(os.environ.get("HF_HUB_CACHE", home / "hub"))
    folder = cache / f"models--{repo.replace('/', '--')}"
    if found := sorted(folder.glob("snapshots/*/model.safetensors")):
        return found[0]

    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repo, "model.safetensors"))


def load_weights(torch: Library, repo: str) -> dict[str, Tensor]:
    from safetensors.numpy import load_file

    return {k: torch.from_numpy(v) for k, v in load_file(checkpoint(repo)).items()}


def normal(rng: np.random.Generator, *shape: int, std: float = 1.0) -> np.ndarray:
    return rng.normal(0, std, shape).astype(np.float32)


def seeded_state(torch: Library, model: Module, seed: int) -> dict[str, Tensor]:
    """Make a state dict that does not depend on the library's random generator.

    Matrices are Glorot-normal, biases are zero and normalisation scales are one.
    """
    rng = np.random.default_rng(seed)
    state = {name: value.clone() for name, value in model.state_dict().items()}
    for name, parameter in sorted(model.named_parameters(), key=lambda item: item[0]):
        shape = tuple(parameter.shape)
        if len(shape) > 1:
            fan = (shape[0] + shape[1]) * np.prod(shape[2:])
            value = normal(rng, *shape, std=np.sqrt(2 / fan))
        else:
            value = np.full(shape, 0 if "bias" in name else 1, dtype=np.float32)
        state[name] = torch.from_numpy(value)
    return state


def gradient_norms(model: Module) -> Result:
    """One norm per parameter: Adam alone would hide a wrongly scaled gradient."""
    return {f"grad {name}": p.grad.norm().item() for name, p in model.named_parameters()}
