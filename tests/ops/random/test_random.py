"""Random numbers. The literal values were observed from PyTorch 2.13 on the CPU, after `manual_seed(42)`."""

import copy
import hashlib
import pickle
import threading

import numpy as np
import pytest

import rushlight as rl
from rushlight._ops.random import distributions

pytestmark = pytest.mark.kernels

# A call; its elements, or the first, middle and last of more than five; and the next `randint(1000)`.
EXACT = [
    (lambda: rl.rand(3), [0.8822692632675171, 0.9150039553642273, 0.38286375999450684], 414),
    (lambda: rl.rand(2000), [0.8822692632675171, 0.7293999791145325, 0.4529714584350586], 886),
    (lambda: rl.rand(700, dtype=rl.float64), [0.05815448596142969, 0.42306208660120237, 0.37492528946027326], 186),
    (lambda: rl.rand(40, dtype=rl.float16), [0.88232421875, 0.26953125, 0.34228515625], 186),
    (lambda: rl.empty(40, dtype=rl.bfloat16).uniform_(-2.1, 3.3), [2.671875, -0.64453125, -0.251953125], 186),
    (
        lambda: rl.rand(2, dtype=rl.complex64),
        [(0.8822692632675171 + 0.9150039553642273j), (0.38286375999450684 + 0.9593056440353394j)],
        26,
    ),
    (lambda: rl.empty(3, 4).t().uniform_(), [0.8822692632675171, 0.38286375999450684, 0.5935796499252319], 210),
    (lambda: rl.empty(300, 600)[:, ::2].uniform_(), [0.8822692632675171, 0.9535914063453674, 0.33560043573379517], 873),
    (lambda: rl.empty(2, 70001)[:, 1:].uniform_(), [0.8822692632675171, 0.004513263702392578, 0.9269545674324036], 53),
    (lambda: rl.randint(10, (5,)), [2, 7, 6, 4, 6], 335),
    (lambda: rl.randint(-5, 2**28 - 6, (1500,)), [266460262, 27812615, 184036393], 266),
    (lambda: rl.randint(2**28, (3,)), [199900595, 250975502, 127521863], 620),
    (lambda: rl.randint(-(2**63), 2**63 - 1, (2,)), [-2314326399425823309, 8314211556539077902], 26),
    (lambda: rl.empty(2, dtype=rl.int64).random_(-(2**63), None), [6909045637428952499, -909160480315697906], 26),
    (lambda: rl.empty(2, dtype=rl.int64).random_(), [6909045637428952499, 8314211556539077902], 26),
    (lambda: rl.empty(3, dtype=rl.int32).random_(), [1608637542, 1273642419, 1935803228], 414),
    (lambda: rl.empty(3, dtype=rl.int32).random_(1, None), [195950211, 364485579, 1046592800], 620),
    (lambda: rl.empty(5, dtype=rl.uint8).random_(7), [1, 2, 4, 5, 4], 335),
    (lambda: rl.empty(5, dtype=rl.bool).random_(), [False, True, False, False, False], 335),
    (lambda: rl.empty(3).random_(), [14801927.0, 15351016.0, 6423145.0], 414),
    (lambda: rl.empty(3, dtype=rl.float16).random_(), [426.0, 923.0, 745.0], 414),
    (lambda: rl.randint_like(rl.empty(4, 3).t(), 2, 9), [3.0, 7.0, 7.0], 210),
    (lambda: rl.randperm(5), [2, 4, 3, 0, 1], 26),
    (lambda: rl.randperm(3000, dtype=rl.int32), [1542, 84, 1853], 287),
    (lambda: rl.empty(5).bernoulli_(0.4), [1.0, 1.0, 1.0, 1.0, 0.0], 378),
    (
        lambda: rl.empty(5, dtype=rl.bool).bernoulli_(rl.tensor([0.9, 0.9, 0.3, 0.5, 0.5])),
        [True, False, False, False, True],
        335,
    ),
    (lambda: rl.bernoulli(rl.full((5,), 0.4, dtype=rl.float64)), [1.0, 1.0, 1.0, 1.0, 0.0], 378),
    (lambda: rl.empty(3, 2).t().bernoulli_(rl.tensor([0.9, 0.5, 0.5])), [1.0, 0.0, 0.0], 620),
]
NORMAL = [
    (lambda: rl.randn(3), [0.3366904, 0.1288094, 0.2344624], 950),
    (lambda: rl.randn(15), [0.3366904, -0.637997, -0.9889599], 475),
    (lambda: rl.randn(16), [1.926915, -0.7521353, 0.7624454], 315),
    (lambda: rl.randn(19), [1.926915, -0.686623, 0.8034093], 564),
    (lambda: rl.randn(2051), [1.926915, 0.9628859, -0.5040719], 68),
    (lambda: rl.randn(35, dtype=rl.float64), [0.2995562877502637, 1.504572275678796, -1.0221641302789066], 137),
    (lambda: rl.randn(19, dtype=rl.float16), [1.926758, 0.8007812, 0.8598633], 475),
    (lambda: rl.randn(2, dtype=rl.complex64), [(0.238076 + 0.09108201j), (0.1657899 + 0.16287j)], 950),
    (lambda: rl.randn_like(rl.empty(41, 31).t()), [0.3366904, 0.06224743, -0.5438694], 469),
    (lambda: rl.empty(4000)[::2].normal_(1, 3), [2.010071, 4.16679, -4.490849], 371),
    (lambda: rl.normal(2, 0.5, (20,)), [2.963458, 1.753322, 1.689202], 739),
    (lambda: rl.normal(rl.arange(3.0), 2), [0.6733807, 1.257619, 2.468925], 950),
    (lambda: rl.normal(rl.arange(2.0).view(2, 1), rl.arange(3.0)), [0.0, 1.0, 0.6273434], 210),
    (
        lambda: rl.cat([rl.randn(1), rl.rand(1), rl.randn(16)[:1], rl.randn(2)]),
        [0.3366904, 0.3904482, -1.234545, 0.1288094, -1.428534],
        213,
    ),
]


@pytest.fixture(autouse=True)
def seeded():
    rl.manual_seed(42)


def sample(tensor):
    flat = np.array(tensor.tolist()).ravel().tolist()
    return flat if len(flat) <= 5 else [flat[0], flat[len(flat) // 2], flat[-1]]


def twister_words(seed, count):
    return np.random.RandomState(seed).randint(0, 2**32, count, dtype=np.uint32).astype(np.int64)


@pytest.mark.parametrize(("draw", "expected", "following"), EXACT)
def test_the_numbers_are_pytorchs(draw, expected, following):
    assert sample(draw()) == expected
    assert rl.randint(1000, ()).item() == following


@pytest.mark.parametrize(("draw", "expected", "following"), NORMAL)
def test_normal_numbers_are_pytorchs_to_rounding(draw, expected, following):
    result = draw()
    assert sample(result) == pytest.approx(expected, abs=1e-14 if result.dtype is rl.float64 else 2e-6)
    assert rl.randint(1000, ()).item() == following


def test_the_stream_is_the_twisters_however_it_is_cut():
    sizes = [1, 15, 607, 1, 624, 625, 1023, 1025, 100_000]
    drawn = rl.cat([rl.empty(size, dtype=rl.int32).random_() for size in sizes])
    assert drawn.tolist() == (twister_words(42, sum(sizes)) % 2**31).tolist()


@pytest.mark.parametrize("choices", [1, 3, 49, 2**27 + 1, 2**28 - 1])
def test_remainders_taken_in_floats_are_exact(choices):
    assert rl.randint(choices, (5000,)).tolist() == (twister_words(42, 5000) % choices).tolist()


def test_the_spare_normal_number_carries_across_chunks_and_calls():
    cut = rl.cat([rl.empty(2 * size)[::2].normal_() for size in (1, 2049, 1, 1, 1024, 3)])
    rl.manual_seed(42)
    assert rl.empty(2 * len(cut))[::2].normal_().tolist() == cut.tolist()


def test_a_long_permutation_takes_64_bits_a_step(monkeypatch):
    monkeypatch.setattr(distributions, "_LONG_PERMUTATION", 0)
    words, expected = twister_words(42, 3000).tolist(), list(range(1500))
    for i in range(1500):
        partner = (words[2 * i] << 32 | words[2 * i + 1]) % (i + 1)
        expected[i], expected[partner] = expected[partner], expected[i]
    assert rl.randperm(1500).tolist() == expected


def test_rounding_never_reaches_the_upper_bound():
    assert rl.rand(20_000, dtype=rl.bfloat16).max().item() < 1
    with pytest.warns(UserWarning, match="cannot hold every integer"):
        drawn = rl.randint(1001, 1304, (5000,), dtype=rl.bfloat16)
    assert 1001 <= drawn.min().item() < drawn.max().item() < 1304


def test_only_the_elements_of_a_view_are_written():
    base = rl.zeros(4, 6)
    base[1:3, ::2].uniform_(1, 2)
    assert (base != 0).sum().item() == (base[1:3, ::2] >= 1).sum().item() == 6


def test_out_gives_the_numbers_of_the_in_place_form():
    out = rl.empty(7, 5).t()
    assert rl.randn(5, 7, out=out) is out
    rl.manual_seed(42)
    assert out.tolist() == rl.empty(7, 5).t().normal_().tolist()
    assert rl.rand(3, out=rl.empty(0, dtype=rl.float64)).dtype is rl.float64


def test_bounds_can_be_named():
    assert rl.empty(2).uniform_(**{"from": 3, "to": 3}).tolist() == [3, 3]
    assert rl.empty(2).random_(4, to=5).tolist() == [4, 4]
    assert rl.empty(2).random_(to=1).tolist() == rl.randint(high=1, size=(2,)).tolist() == [0, 0]


def test_the_saved_state_is_pytorchs():
    def digest():
        return hashlib.sha256(bytes(rl.get_rng_state().tolist())).hexdigest()[:16]

    assert digest() == "5feb54a46230d321"
    rl.rand(700)
    assert digest() == "8694766e78d9b3c3"


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda generator: rl.Generator().set_state(generator.get_state()),
        lambda generator: pickle.loads(pickle.dumps(generator)),
        rl.Generator.clone_state,
        copy.deepcopy,
    ],
)
def test_a_copied_generator_goes_on_alike(duplicate):
    original = rl.Generator().manual_seed(2**40 + 5)
    rl.randn(3, generator=original)  # leaves a spare
    twin = duplicate(original)
    assert twin.initial_seed() == 2**40 + 5
    assert rl.randn(5, generator=twin).tolist() == rl.randn(5, generator=original).tolist()


def test_seeds():
    assert rl.manual_seed(-1) is rl.default_generator
    assert rl.initial_seed() == 2**64 - 1
    assert rl.Generator().initial_seed() == 67280421310721
    assert rl.Generator().device == rl.device("cpu")
    chosen, drawn = rl.seed(), rl.rand(3).tolist()
    assert chosen == rl.initial_seed() != rl.seed()
    rl.manual_seed(chosen)
    assert rl.rand(3).tolist() == drawn


def test_threads_share_out_one_stream():
    drawn = []

    def draw():
        drawn.extend(rl.empty(200_000, dtype=rl.int32).random_() for _ in range(3))

    threads = [threading.Thread(target=draw) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    expected = (twister_words(42, 9 * 200_000) % 2**31).astype(np.int32).reshape(9, -1)
    assert {each.numpy().tobytes() for each in drawn} == {row.tobytes() for row in expected}


@pytest.mark.parametrize("name", ["uniform_", "normal_", "random_", "bernoulli_"])
def test_a_target_that_cannot_be_written_is_refused(name):
    with pytest.raises(RuntimeError, match="share one memory location"):
        getattr(rl.zeros(1).expand(20), name)()


def damaged_state(position, byte):
    state = rl.get_rng_state()
    state[position] = byte
    return state


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x.uniform_(2, 1), RuntimeError, "from 2.0 up to 1.0"),
        (lambda x: x.uniform_(0, 1e39), RuntimeError, "float32"),
        (lambda x: x.uniform_(low=0), TypeError, "'from' and 'to'"),
        (lambda x: x.uniform_(generator=1), TypeError, "'generator'"),
        (lambda x: x.normal_(0, -1), RuntimeError, "'std'"),
        (lambda x: x.random_(4, 4), RuntimeError, "from 4 up to 4"),
        (lambda x: x.random_(1.5), TypeError, "'to'"),
        (lambda x: x.bernoulli_(1.5), RuntimeError, "'p'"),
        (lambda x: x.bernoulli_(rl.tensor([0.5, 0.5, rl.nan])), RuntimeError, "'p'"),
        (lambda x: x.bernoulli_(rl.zeros(2)), RuntimeError, "bernoulli_"),
        (lambda x: rl.normal(x, x - 1), RuntimeError, "'std'"),
        (lambda x: rl.normal(0, 1), TypeError, "'size'"),
        (lambda x: rl.rand(3, dtype=rl.int32), NotImplementedError, "int32"),
        (lambda x: rl.randint(257, (3,), dtype=rl.uint8), RuntimeError, "uint8"),
        (lambda x: rl.randint(2**63, (3,)), ValueError, "'high'"),
        (lambda x: rl.randint(2, 5), TypeError, "'size'"),
        (lambda x: rl.randperm(-1), RuntimeError, "'n'"),
        (lambda x: rl.randperm(258, dtype=rl.bfloat16), RuntimeError, "'n'"),
        (lambda x: rl.manual_seed(2**64), ValueError, "'seed'"),
        (lambda x: rl.Generator("cuda:99"), RuntimeError, "'device'"),
        (lambda x: rl.set_rng_state(x), TypeError, "uint8"),
        (lambda x: rl.set_rng_state(rl.get_rng_state()[1:]), RuntimeError, "5056"),
        (lambda x: rl.set_rng_state(damaged_state(10, 1)), RuntimeError, "not the state"),
    ],
)
def test_bad_arguments_change_neither_the_tensor_nor_the_stream(call, error, words):
    x, before = rl.zeros(3), rl.get_rng_state().tolist()
    with pytest.raises(error, match=words):
        call(x)
    assert x.tolist() == [0, 0, 0]
    assert rl.get_rng_state().tolist() == before


def test_no_gradient_flows_through_a_sample():
    x = rl.full((3,), 0.5, requires_grad=True)
    assert rl.rand(3, requires_grad=True).requires_grad
    assert not rl.randn_like(x).requires_grad
    samples = [rl.normal(x, x), rl.normal(0.0, x), x.bernoulli(), rl.empty(2, 3).bernoulli_(x), (x * 2).normal_()]
    for each in samples:
        (each.sum() + x.sum()).backward()
    assert x.grad.tolist() == [len(samples)] * 3
    with pytest.raises(RuntimeError, match="leaf"):
        x.uniform_()
    with rl.no_grad():
        assert x.uniform_(2, 2).tolist() == [2, 2, 2]


def test_forking_the_generator_restores_it():
    state = rl.get_rng_state()
    with rl.random.fork_rng():
        rl.rand(3)
    assert rl.equal(state, rl.get_rng_state())
