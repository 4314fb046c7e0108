"""Continues a text with a GPT-2 checkpoint from Hugging Face, and prints it as it comes.

It needs `pip install huggingface_hub safetensors 'tokenizers>=1'`. A checkpoint is downloaded once;
the default one takes about 350 MB. A folder must hold config.json, model.safetensors and tokenizer.json.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import nn

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The settings of the architecture that this file implements.
SUPPORTED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class Dense(nn.Module):
    """A linear map whose weight is (inputs, outputs), as GPT-2 stores it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight)


class Block(nn.Module):
    """Attention and a feed-forward network. The names are those in the checkpoint."""

    def __init__(self, width: int, inner: int, heads: int, eps: float) -> None:
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.attn = nn.ModuleDict({"c_attn": Dense(width, 3 * width), "c_proj": Dense(width, width)})
        self.mlp = nn.ModuleDict({"c_fc": Dense(width, inner), "c_proj": Dense(inner, width)})

    def forward(self, x, cache, start: int):
        """`x` is the whole prompt, or one token at position `start`. `cache` is (2, heads, positions, features)."""
        stop = start + len(x)
        projected = self.attn.c_attn(self.ln_1(x)).view(len(x), 3, self.heads, -1).permute(1, 2, 0, 3)
        cache[:, :, start:stop] = projected[1:]
        keys, values = cache[:, :, :stop]
        mixed = F.scaled_dot_product_attention(projected[0], keys, values, is_causal=start == 0)
        x = x + self.attn.c_proj(mixed.transpose(0, 1).flatten(1))
        return x + self.mlp.c_proj(F.gelu(self.mlp.c_fc(self.ln_2(x)), approximate="tanh"))


class GPT2(nn.Module):
    def __init__(self, config: dict) -> None:
        super().__init__()
        width, heads, eps = config["n_embd"], config["n_head"], config.get("layer_norm_epsilon", 1e-5)
        self.heads, self.context, self.end = heads, config["n_positions"], config.get("eos_token_id")
        self.wte = nn.Embedding.from_pretrained(torch.empty(config["vocab_size"], width))
        self.wpe = nn.Embedding.from_pretrained(torch.empty(self.context, width))
        inner = config.get("n_inner") or 4 * width
        self.h = nn.ModuleList(Block(width, inner, heads, eps) for _ in range(config["n_layer"]))
        self.ln_f = nn.LayerNorm(width, eps)

    def new_cache(self, positions: int) -> torch.Tensor:
        """Room for every block's keys and values, so that each is computed once."""
        return torch.empty(len(self.h), 2, self.heads, positions, self.wte.embedding_dim // self.heads)

    def forward(self, tokens: list[int], cache, start: int):
        """The logits of the token that follows."""
        x = self.wte(torch.tensor(tokens)) + self.wpe.weight[start : start + len(tokens)]
        for block, own_cache in zip(self.h, cache, strict=True):
            x = block(x, own_cache, start)
        return F.linear(self.ln_f(x[-1]), self.wte.weight)


def find_files(checkpoint: str) -> list[Path]:
    if not Path(checkpoint).is_dir():
        from huggingface_hub import hf_hub_download

        return [Path(hf_hub_download(checkpoint, name)) for name in FILES]
    if missing := [name for name in FILES if not Path(checkpoint, name).is_file()]:
        raise ValueError(f"has no {' and no '.join(missing)}")
    return [Path(checkpoint, name) for name in FILES]


def load(checkpoint: str):
    """The model and its tokenizer."""
    from safetensors.numpy import load_file
    from tokenizers import CompiledTokenizer, Tokenizer

    config_file, tokenizer_file, weights_file = find_files(checkpoint)
    config = json.loads(config_file.read_text(encoding="utf-8-sig"))
    for name, wanted in SUPPORTED.items():
        if config.get(name, wanted) != wanted:
            raise ValueError(f"has {name} = {config[name]!r}, but this example needs {wanted!r}")
    model = GPT2(config)
    # Some checkpoints also hold the causal mask, and a second copy of the embedding.
    weights = {
        name.removeprefix("transformer."): torch.from_numpy(array).float()
        for name, array in load_file(weights_file).items()
        if not name.endswith((".attn.bias", ".attn.masked_bias", "lm_head.weight"))
    }
    model.load_state_dict(weights, assign=True)
    tokenizer: CompiledTokenizer = Tokenizer.from_file(str(tokenizer_file)).compile()
    return model, tokenizer


def choose(logits: torch.Tensor, temperature: float, top_k: int) -> int:
    """The likeliest token at a temperature of 0, or else one drawn from the `top_k` likeliest."""
    if temperature == 0:
        return logits.argmax().item()
    best, tokens = logits.topk(min(top_k, len(logits)))
    totals = ((best.double() - best[0]) / temperature).exp().cumsum(0)
    return tokens[(totals < torch.rand(()) * totals[-1]).sum()].item()


@torch.inference_mode()
def generate(model: GPT2, prompt: list[int], count: int, temperature: float = 0, top_k: int = 50) -> Iterator[int]:
    """Up to `count` tokens, fewer if the model ends the text."""
    cache, tokens, start = model.new_cache(len(prompt) + count), prompt, 0
    for _ in range(count):
        token = choose(model(tokens, cache, start), temperature, top_k)
        if token == model.end:
            return
        yield token
        tokens, start = [token], start + len(tokens)


def print_as_it_comes(tokenizer, prompt: list[int], tokens: Iterator[int]) -> int:
    """Returns the number of new tokens."""
    known, shown = list(prompt), tokenizer.decode(prompt)
    print(shown, end="", flush=True)
    for token in tokens:
        known.append(token)
        text = tokenizer.decode(known).rstrip("\N{REPLACEMENT CHARACTER}")  # a token may end half way through a letter
        print(text[len(shown) :], end="", flush=True)
        shown = max(shown, text, key=len)
    print(tokenizer.decode(known)[len(shown) :])
    return len(known) - len(prompt)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?", default="The lamp in the window", help="the text to continue")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a repo or a folder (default: %(default)s)")
    parser.add_argument("--tokens", type=int, default=60, metavar="N", help="the most to add (default: 60)")
    parser.add_argument("--temperature", type=float, default=0.8, metavar="T", help="0 is greedy (default: 0.8)")
    parser.add_argument("--top-k", type=int, default=50, metavar="K", help="tokens to sample among (default: 50)")
    parser.add_argument("--seed", type=int, metavar="N", help="makes the sampling repeatable")
    args = parser.parse_args()
    if not args.prompt or args.tokens < 1 or args.top_k < 1 or not args.temperature >= 0:
        parser.error("needs a prompt, --tokens and --top-k of at least 1, and a --temperature of at least 0")

    print(f"Loading {args.model}", file=sys.stderr)
    try:
        model, tokenizer = load(args.model)
    except ImportError as error:
        sys.exit(f"{error.name} is missing or too old: pip install huggingface_hub safetensors 'tokenizers>=1'")
    except Exception as error:  # the three libraries have no base class in common
        sys.exit(f"{args.model}: {'config.json has no ' * isinstance(error, KeyError)}{error}")
    prompt = list(tokenizer.encode(args.prompt).ids)
    if len(prompt) + args.tokens > model.context:
        sys.exit(f"The prompt's {len(prompt)} tokens and {args.tokens} more exceed the model's {model.context}.")

    torch.seed() if args.seed is None else torch.manual_seed(args.seed)
    start = time.perf_counter()
    count = print_as_it_comes(tokenizer, prompt, generate(model, prompt, args.tokens, args.temperature, args.top_k))
    seconds = time.perf_counter() - start
    print(f"\n{count} tokens in {seconds:.1f} s, which includes compiling or loading the kernels.", file=sys.stderr)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # for letters that the terminal cannot show
    main()
