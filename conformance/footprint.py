"""Checks that long runs leave memory flat. Needs Linux, and not PyTorch.

    python conformance/footprint.py [calls] [training] [shapes]

Each run is cut into five parts. The first two may warm up; from there to the end, resident memory,
live tensor memory, Python's objects and the number of compiled kernels must stay level.
"""

import argparse
import contextlib
import gc
import os
import pickle
import random
import sys

import rushlight as rl
import rushlight.nn.functional as F
from rushlight import nn
from rushlight._compiler import jit
from rushlight._core import forget_plans, memory_in_use

PARTS, WARM_UP = 5, 2
# A rare shape may still want a loop of its own, and a bounded cache may still be filling.
ALLOWED_GROWTH = {"resident kB": 2048, "tensor kB": 512, "objects": 500, "kernels": 12}


def differentiate(function, x, order=1):
    leaf = x.detach().requires_grad_()
    result = function(leaf)
    for more in reversed(range(order)):
        (result,) = rl.autograd.grad(result.square().sum(), leaf, create_graph=bool(more))


def write_through_a_view(leaf):
    base = leaf.exp() + 1
    base.t()[1:].mul_(2)
    return base


def fail(call):
    with contextlib.suppress(RuntimeError, IndexError, TypeError):
        call()


# Each takes a matrix of at least 4 x 4, indices of its rows, a new float, and a new positive integer.
CALLS = [
    lambda x, i, number, count: (x * number + x.t().t()).tanh(),
    lambda x, i, number, count: x.abs().pow(number).clamp(-number, number).round(decimals=count % 5),
    lambda x, i, number, count: (x.long() + count) % count,
    lambda x, i, number, count: x.to(rl.complex64).mul(complex(number, 1)).abs(),
    lambda x, i, number, count: x[1:, ::2].unsqueeze(0).expand(2, -1, -1).unbind(),
    lambda x, i, number, count: rl.cat(x.t().chunk(2)).reshape(-1).roll(count).flip(0),
    lambda x, i, number, count: (x.sum(0), x.amax(1), x.argmin(), x.var(1, correction=number)),
    lambda x, i, number, count: (x.norm(p=1 + number), x.logsumexp(1), x.cumsum(0), x.cummax(1)),
    lambda x, i, number, count: (x.sort(1), x.topk(1 + count % 3), x.median(0), i.unique()),
    lambda x, i, number, count: (x.quantile(number), x.histc(1 + count % 99), rl.bincount(i, minlength=count % 99)),
    lambda x, i, number, count: (x[i], x[x > number], x.gather(0, i[:, None]), x.nonzero()),
    lambda x, i, number, count: x.index_add(0, i, x, alpha=number).index_reduce_(0, i, x, "mean"),
    lambda x, i, number, count: (x @ x.t(), rl.einsum("ab,cb->ac", x, x), x.tril(count % 9)),
    lambda x, i, number, count: (rl.linspace(0, number, len(x)), rl.randn_like(x), rl.randint(count, x.shape)),
    lambda x, i, number, count: (F.dropout(x, number), F.leaky_relu(x, number), F.softplus(x, 1 + number)),
    lambda x, i, number, count: (
        F.layer_norm(x, x.shape[1:], eps=number),
        x.softmax(1),
        F.pad(x, (1, 2), value=number),
    ),
    lambda x, i, number, count: (F.max_pool2d(x[None], 2), F.adaptive_avg_pool2d(x[None], 3), F.avg_pool1d(x, 3)),
    lambda x, i, number, count: F.conv2d(x[None, None], x[None, None, :3, :3], padding=1),
    lambda x, i, number, count: F.interpolate(x[None, None], scale_factor=1 + number, mode="bilinear"),
    lambda x, i, number, count: F.scaled_dot_product_attention(x[None], x[None], x[None], scale=number),
    lambda x, i, number, count: (rl.fft.rfft(x), rl.linalg.qr(x[:4, :4]), rl.special.polygamma(count % 4, x)),
    lambda x, i, number, count: (rl.from_numpy(x.numpy()), rl.from_dlpack(x), pickle.loads(pickle.dumps(x))),
    lambda x, i, number, count: differentiate(lambda leaf: (leaf[i] * number).sigmoid().sum(0), x),
    lambda x, i, number, count: differentiate(lambda leaf: leaf.sin() ** (2 + count % 3), x, order=2),
    lambda x, i, number, count: differentiate(write_through_a_view, x),
    lambda x, i, number, count: (fail(lambda: x[i + len(x)]), fail(lambda: x + x[1:]), fail(lambda: x.sum("0"))),
]


def arguments(rows, columns):
    return rl.randn(rows, columns), rl.randint(rows, (rows,))


def calls(count=250_000):
    """Over a million calls, since an entry makes four or more on average, with numbers that never repeat."""
    tensors = arguments(5, 6)
    for _ in range(PARTS):
        for call in random.choices(CALLS, k=count // PARTS):
            call(*tensors, random.random(), random.randrange(1, 10**9))
        yield


def shapes(count=10_000):
    """Every call, on shapes that never repeat."""
    sizes = random.sample([(rows, columns) for rows in range(4, 105) for columns in range(4, 105)], count)
    for part in range(PARTS):
        for size in sizes[part::PARTS]:
            tensors = arguments(*size)
            for call in CALLS:
                call(*tensors, 0.5, 3)
        yield


def training(steps=5000):
    """A model with one layer of each common kind, on batches of any size and length."""
    embedding, recurrent = nn.Embedding(50, 16), nn.GRU(16, 16, batch_first=True)
    attention = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    head = nn.Sequential(nn.Conv1d(16, 8, 3), nn.BatchNorm1d(8), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 5))
    parameters = list(nn.ModuleList([embedding, recurrent, attention, head]).parameters())
    optimiser = rl.optim.AdamW(parameters)
    schedule = rl.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(PARTS):
        for _ in range(steps // PARTS):
            words = rl.randint(50, (random.randint(2, 8), random.randint(3, 6)))
            loss = F.cross_entropy(head(attention(recurrent(embedding(words))[0]).mT), words[:, 0] % 5)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            schedule.step()
        yield


def footprint():
    forget_plans()  # they have a budget of their own
    gc.collect()
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    figures = resident >> 10, memory_in_use()[0] >> 10, len(gc.get_objects()), len(jit._linked)
    return dict(zip(ALLOWED_GROWTH, figures, strict=True))


def main():
    runs = {run.__name__: run for run in (calls, training, shapes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"any of {', '.join(runs)}")
    random.seed(0)
    rl.manual_seed(0)
    grew = False
    for name in parser.parse_args().runs or runs:
        parts = [footprint() for _ in runs[name]()]
        for measure, allowed in ALLOWED_GROWTH.items():
            figures = [part[measure] for part in parts]
            grows = figures[-1] - figures[WARM_UP - 1] > allowed
            print(f"{name:9}{measure:12}{figures} {'GROWS' if grows else ''}", flush=True)
            grew |= grows
    return grew


if __name__ == "__main__":
    sys.exit(main())
