"""Every layer that PyTorch pickled whole opens here, and computes what it did there."""

import copy
import inspect
import io

import pytest
import torch
from torch import nn

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore")
# Values for the arguments that have no default. A layer's own row below comes first.
REQUIRED = {
    **dict.fromkeys("in_features in1_features in2_features in_channels input_size num_features".split(), 4),
    **dict.fromkeys("num_channels normalized_shape embed_dim d_model num_embeddings".split(), 4),
    **dict.fromkeys("out_features out_channels hidden_size embedding_dim kernel_size output_size size".split(), 2),
    **dict.fromkeys("num_groups groups num_heads nhead upscale_factor downscale_factor norm_type".split(), 2),
    "padding": 1,
    "value": 0.5,
    "threshold": 0.1,
}


def floats(*shape):
    return torch.rand(shape) * 0.8 + 0.1


def classes(*shape):
    return torch.randint(4, shape)


def signs():
    return torch.tensor([1.0, -1.0, 1.0])


def unpooling(rank):
    return getattr(nn.functional, f"max_pool{rank}d")(floats(2, 4, *[4] * rank), 2, return_indices=True)


def encoder():
    return nn.TransformerEncoderLayer(4, 2, 8, activation="gelu")


def hooked(wrap):
    return lambda: wrap(nn.Linear(4, 2))


LAYERS = {
    "AdaptiveLogSoftmaxWithLoss": lambda: nn.AdaptiveLogSoftmaxWithLoss(4, 4, [2], 2.0),
    "Fold": lambda: nn.Fold(3, 2),
    "FractionalMaxPool2d": lambda: nn.FractionalMaxPool2d(2, 2),
    "FractionalMaxPool3d": lambda: nn.FractionalMaxPool3d(2, 2),
    "LinearCrossEntropyLoss": lambda: nn.LinearCrossEntropyLoss(4, 4),
    "chunked LinearCrossEntropyLoss": lambda: nn.LinearCrossEntropyLoss(
        4, 4, options=nn.LinearCrossEntropyOptions(batch_chunk_size=2, acc_dtype=torch.float32)
    ),
    "Sequential": lambda: nn.Sequential(nn.Linear(4, 2), nn.ReLU()),
    "Transformer": lambda: nn.Transformer(4, 2, 1, 1, 8),
    "TransformerDecoder": lambda: nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 8), 2),
    "TransformerEncoder": lambda: nn.TransformerEncoder(encoder(), 2, nn.LayerNorm(4)),
    "Unflatten": lambda: nn.Unflatten(1, (2, 2)),
    "Upsample": lambda: nn.Upsample(5),
    "UpsamplingBilinear2d": lambda: nn.UpsamplingBilinear2d(5),
    "UpsamplingNearest2d": lambda: nn.UpsamplingNearest2d(scale_factor=2),
    "DataParallel": lambda: nn.DataParallel(nn.Linear(4, 2)),
    "deep LSTM": lambda: nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True, proj_size=2),
    "deep GRU": lambda: nn.GRU(4, 3, 2, bias=False, dropout=0.5),
    "reflecting Conv2d": lambda: nn.Conv2d(4, 2, 2, padding="same", padding_mode="reflect"),
    "biased MultiheadAttention": lambda: nn.MultiheadAttention(4, 2, add_bias_kv=True, batch_first=True),
    "batched TransformerEncoderLayer": lambda: nn.TransformerEncoderLayer(
        4, 2, 8, activation=nn.GELU(), batch_first=True
    ),
    "TripletMarginWithDistanceLoss": lambda: nn.TripletMarginWithDistanceLoss(),
    "weight_norm": hooked(nn.utils.weight_norm),
    "spectral_norm": hooked(nn.utils.spectral_norm),
}
INPUTS = {
    "AdaptiveLogSoftmaxWithLoss CrossEntropyLoss NLLLoss MultiMarginLoss": lambda: (floats(3, 4), classes(3)),
    "LinearCrossEntropyLoss": lambda: (floats(3, 4), classes(3)),
    "NLLLoss2d": lambda: (floats(3, 4, 2, 2), classes(3, 2, 2)),
    "CTCLoss": lambda: (floats(5, 1, 4).log(), torch.tensor([[1, 2]]), torch.tensor([5]), torch.tensor([2])),
    "CosineEmbeddingLoss": lambda: (floats(3, 4), floats(3, 4), signs()),
    "MarginRankingLoss": lambda: (floats(3), floats(3), signs()),
    "MultiLabelMarginLoss": lambda: (floats(3, 4), classes(3, 4)),
    "Embedding EmbeddingBag": lambda: (classes(2, 3),),
    "GRUCell LSTMCell RNNCell": lambda: (floats(3, 4),),
    "Softmax2d PixelShuffle PixelUnshuffle Unfold": lambda: (floats(2, 4, 4, 4),),
    **{f"MaxUnpool{rank}d": lambda rank=rank: unpooling(rank) for rank in (1, 2, 3)},
}
CONTAINERS = "ModuleDict ModuleList ParameterDict ParameterList Module Container".split()
NAMES = sorted(
    {name for name, cls in vars(nn).items() if isinstance(cls, type) and issubclass(cls, nn.Module)}.union(LAYERS)
    - {*CONTAINERS, "RNNBase", "RNNCellBase"}
)


def required(function):
    return [name for name, each in inspect.signature(function).parameters.items() if each.default is each.empty]


def built(name):
    if name in LAYERS:
        return LAYERS[name]()
    cls = getattr(nn, name)
    names = ["input_size", "hidden_size"] if issubclass(cls, nn.RNNBase) else required(cls)
    return cls(*[REQUIRED[each] for each in names if each not in ("args", "kwargs")])


def inputs_for(name, layer):
    if special := next((make for names, make in INPUTS.items() if name.split()[-1] in names.split()), None):
        return special()
    rank = int(name[-2]) if name[-1] == "d" and name[-2].isdigit() else 1
    return [floats(2, 4, *[4] * rank) for each in required(layer.forward) if each != "kwargs"]


def passed(thing):
    torch.save(thing, file := io.BytesIO())
    file.seek(0)
    return rushlight.load(file, weights_only=False)


def skip_if_absent(layer):
    if not hasattr(rushlight.nn, name := type(layer).__name__):
        with pytest.raises(NotImplementedError, match=f"{name}, which rushlight lacks"):
            passed(layer)
        pytest.skip("rushlight lacks this layer, and says so")


def numbers(result):
    return [n for each in result for n in numbers(each)] if isinstance(result, tuple) else result.flatten().tolist()


def outcome(library, layer, inputs):
    library.manual_seed(0)
    result = layer(*inputs)
    if (first := result[0] if isinstance(result, tuple) else result).requires_grad:
        first.square().sum().backward()
    gradients = [each.grad for each in layer.parameters() if each.grad is not None]
    return numbers((result, *gradients, *layer.state_dict().values())), list(layer.state_dict())


@pytest.mark.parametrize("is_training", [False, True], ids=["evaluating", "training"])
@pytest.mark.parametrize("name", NAMES)
def test_a_layer(name, is_training):
    torch.manual_seed(0)
    theirs = built(name).train(is_training)
    inputs = inputs_for(name, theirs)
    skip_if_absent(theirs)
    ours, own_inputs = passed((theirs, inputs))
    assert repr(ours).replace("rushlight", "torch") == repr(theirs)
    (values, keys), (expected, expected_keys) = outcome(rushlight, ours, own_inputs), outcome(torch, theirs, inputs)
    assert (values, keys) == (pytest.approx(expected, rel=1e-3, abs=1e-4), expected_keys)
    ours.load_state_dict(ours.double().state_dict())


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container(name):
    item = nn.Linear(1, 1) if "Module" in name else nn.Parameter(floats(1))
    theirs = getattr(nn, name)(*{"Dict": [{"a": item}], "List": [[item]]}.get(name[-4:], []))
    skip_if_absent(theirs)
    ours = copy.deepcopy(passed(theirs))
    assert list(ours.state_dict()) == list(theirs.state_dict())


@pytest.mark.parametrize("name", "SGD Adam AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta Rprop ASGD".split())
def test_an_optimiser_and_its_schedule(name):
    def step(weight, optimiser, schedule):
        optimiser.zero_grad()
        weight.square().sum().backward()
        optimiser.step()
        schedule.step()
        return weight.tolist()

    optimiser = getattr(torch.optim, name)([weight := nn.Parameter(floats(3))], lr=0.1)
    theirs = weight, optimiser, torch.optim.lr_scheduler.StepLR(optimiser, 1, 0.5)
    step(*theirs)
    ours = passed(theirs)
    assert [step(*ours) for _ in range(2)][-1] == pytest.approx([step(*theirs) for _ in range(2)][-1], abs=1e-5)


def test_a_generator_a_named_result_and_functions():
    generator = torch.Generator().manual_seed(3)
    own, pair, function, method = passed([generator, torch.ones(2).max(0), torch.tanh, torch.Tensor.add])
    assert rushlight.rand(2, generator=own).tolist() == torch.rand(2, generator=generator).tolist()
    assert (pair.values.item(), function, method) == (1, rushlight.tanh, rushlight.Tensor.add)
