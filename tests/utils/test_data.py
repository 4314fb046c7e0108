"""Datasets, samplers, collation, and the loader without workers."""

from collections import OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest
from oracle import expect

import rushlight as rl
from rushlight.utils import data
from rushlight.utils.data import DataLoader

Pair = namedtuple("Pair", "x y")


class Stream(data.IterableDataset):
    def __init__(self, count):
        self.count = count

    def __iter__(self):
        return iter(range(self.count))

    def __len__(self):
        return self.count


def listed(loader):
    return [batch.tolist() for batch in loader]


def seeded():
    return rl.Generator().manual_seed(1)


def orders():
    """Each line draws from the default generator in turn, so one draw too many shows in the next."""
    rl.manual_seed(0)
    shuffled = DataLoader(range(6), 6, shuffle=True)
    own = DataLoader(range(6), 6, shuffle=True, generator=seeded())
    return [
        *listed(shuffled),
        *listed(shuffled),
        *listed(own),
        *listed(own),
        list(data.RandomSampler(range(4), num_samples=6)),
        list(data.RandomSampler(range(9), replacement=True, num_samples=40))[-6:],
        list(data.SubsetRandomSampler([7, 8, 9, 10])),
        *[part.indices for part in data.random_split(range(7), [0.3, 0.3, 0.4])],
        list(data.DistributedSampler(range(7), 2, 1, seed=3)),
        list(data.WeightedRandomSampler([1, 0, 3, 2], 6)),
    ]


def test_a_seed_gives_pytorchs_order():
    assert orders() == [
        [0, 4, 3, 5, 2, 1],
        [2, 3, 1, 5, 4, 0],
        [0, 4, 5, 1, 2, 3],
        [1, 0, 4, 3, 2, 5],
        [2, 1, 3, 0, 2, 1],
        [4, 1, 8, 0, 3, 7],
        [7, 8, 9, 10],
        [4, 1, 5],
        [2, 0],
        [3, 6],
        [3, 6, 2, 5],
        [2, 3, 2, 2, 3, 2],
    ]


def test_batches_of_indices_and_of_streams():
    for source in (range(5), Stream(5)):
        assert listed(loader := DataLoader(source, 2)) == [[0, 1], [2, 3], [4]]
        assert len(loader) == 3
        assert listed(loader := DataLoader(source, 2, drop_last=True)) == [[0, 1], [2, 3]]
        assert len(loader) == 2
        assert list(DataLoader(source, None)) == [0, 1, 2, 3, 4]
    assert list(DataLoader("abc", batch_sampler=[[2, 0], [1]], collate_fn="".join)) == ["ca", "b"]


@pytest.mark.parametrize("indices", [[3, 0, -1, 3], np.array([1, 2]), rl.tensor([2, 1])])
def test_gathered_rows_are_the_collated_ones(indices):
    whole = data.TensorDataset(rl.arange(15.0).view(3, 5).T, rl.arange(5) > 2)
    for dataset in (whole, data.Subset(data.Subset(whole, [4, 2, 1, 0, 3]), range(4))):
        (batch,) = DataLoader(dataset, batch_sampler=[indices])
        plain = data.default_collate([dataset[index] for index in indices])
        assert type(batch) is list
        for got, wanted in zip(batch, plain, strict=True):
            assert (got.tolist(), got.dtype, got.stride()) == (wanted.tolist(), wanted.dtype, wanted.stride())


def test_a_subclass_is_never_passed_over():
    class Doubled(data.Subset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)[0]

    assert listed(DataLoader(Doubled(data.TensorDataset(rl.arange(4)), [3, 1]), 2)) == [[6, 2]]


def test_joined_datasets():
    joined = data.Subset("abc", [2, 0]) + [] + "xy"
    assert (len(joined), list(joined), joined[-1]) == (4, ["c", "a", "x", "y"], "y")
    assert list(Stream(2) + Stream(1)) == [0, 1, 0]
    assert data.StackDataset("ab", "xy")[1] == ("b", "y")
    assert list(DataLoader(data.StackDataset(p="ab", q="xy"), 2)) == [{"p": ["a", "b"], "q": ["x", "y"]}]


@pytest.mark.parametrize(
    ("size", "drop_last", "shares"), [(4, False, "03 10 21"), (4, True, "0 1 2"), (1, False, "0 0 0")]
)
def test_ranks_get_equal_shares(size, drop_last, shares):
    samplers = [data.DistributedSampler(range(size), 3, rank, shuffle=False, drop_last=drop_last) for rank in range(3)]
    assert ["".join(map(str, sampler)) for sampler in samplers] == shares.split()


def test_collation_keeps_containers_and_chooses_dtypes():
    sample = OrderedDict(pair=Pair(1, 0.5), rest=(True, "text", np.ones(2, np.int16), np.float32(2)))
    batch = data.default_collate([sample, sample])
    assert (type(batch), type(batch["pair"]), type(batch["rest"])) == (OrderedDict, Pair, list)
    expect(batch["pair"].x, [1, 1], rl.int64)
    expect(batch["pair"].y, [0.5, 0.5], rl.float64)
    flags, texts, arrays, scalars = batch["rest"]
    expect(flags, [True, True], rl.bool)
    expect(arrays, np.ones((2, 2)), rl.int16)
    expect(scalars, [2, 2], rl.float32)
    assert texts == ("text", "text")
    assert sample["pair"] == (1, 0.5)
    converted = data.default_convert(defaultdict(list, a=np.ones(1), b=1))
    assert (type(converted["a"]), converted["b"], converted["c"]) == (rl.Tensor, 1, [])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: data.default_collate([None]), TypeError, "NoneType"),
        (lambda: data.default_collate([[1], [1, 2]]), RuntimeError, "one length"),
        (lambda: data.random_split(range(3), [1, 1]), ValueError, "lengths"),
        (lambda: DataLoader(range(3), 0), ValueError, "batch_size"),
        (lambda: DataLoader(range(3), shuffle=True, sampler=[0]), ValueError, "'shuffle' cannot go with 'sampler'"),
        (lambda: DataLoader(range(3), 2, batch_sampler=[[0]]), ValueError, "batch_size"),
        (lambda: DataLoader(Stream(3), shuffle=True), ValueError, "IterableDataset"),
        (lambda: DataLoader(range(3), persistent_workers=True), ValueError, "num_workers"),
        (lambda: setattr(DataLoader(range(3)), "batch_size", 2), ValueError, "cannot be changed"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pinning_needs_a_gpu_and_reaches_inside_a_batch(monkeypatch):
    class Pinnable:
        def pin_memory(self):
            return "pinned"

    loader = DataLoader([{"a": [Pinnable(), "text"]}], None, pin_memory=True)
    monkeypatch.setattr(rl.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="no GPU"):
        assert type(next(iter(loader))["a"][0]) is Pinnable
    monkeypatch.setattr(rl.cuda, "is_available", lambda: True)
    assert list(loader) == [{"a": ["pinned", "text"]}]


def test_a_subclass_may_replace_its_sampler_as_timm_does():
    loader = DataLoader(range(4), 2)
    with pytest.raises(ValueError, match="cannot be changed"):
        loader.batch_sampler = [[3]]
    loader._DataLoader__initialized = False
    loader.batch_sampler = [[3], [0, 1]]
    batches = iter(loader)
    assert ([each.tolist() for each in batches], batches._num_yielded) == ([[3], [0, 1]], 2)


def test_a_start_method_that_is_set_later_is_used():
    loader = DataLoader(range(4), num_workers=1)
    loader.multiprocessing_context = "spawn"
    assert loader.multiprocessing_context.get_start_method() == "spawn"
