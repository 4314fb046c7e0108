"""The protocol of Module, and the containers."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import rushlight as rl
from rushlight import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(2, 3)
        self.scale = nn.Parameter(rl.ones(3))
        self.register_buffer("count", rl.tensor(0))
        self.scratch = nn.Buffer(rl.zeros(3), persistent=False)
        self.rest = nn.Sequential(nn.Tanh(), nn.Linear(3, 1, bias=False))

    def forward(self, x, shift=0):
        return self.rest(self.first(x) * self.scale + shift)


def values(module):
    return {name: tensor.tolist() for name, tensor in module.state_dict().items()}


def names(pairs):
    return [name for name, _ in pairs]


def test_members_are_listed_in_order():
    net = Net()
    assert names(net.named_parameters()) == ["scale", "first.weight", "first.bias", "rest.1.weight"]
    assert names(net.named_parameters("net", recurse=False)) == ["net.scale"]
    assert names(net.named_buffers()) == ["count", "scratch"]
    assert names(net.named_modules()) == ["", "first", "rest", "rest.0", "rest.1"]
    assert list(net.children()) == [net.first, net.rest]
    assert list(net.state_dict()) == ["scale", "count", "first.weight", "first.bias", "rest.1.weight"]
    visited = []
    assert net.apply(lambda module: visited.append(type(module).__name__)) is net
    assert visited == ["Linear", "Tanh", "Linear", "Sequential", "Net"]


def test_a_shared_parameter_is_listed_once_but_saved_twice():
    pair = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    pair[1].weight = pair[0].weight
    assert names(pair.named_parameters()) == ["0.weight"]
    assert names(pair.named_parameters(remove_duplicate=False)) == list(pair.state_dict()) == ["0.weight", "1.weight"]


def test_a_parameter_shares_its_data_and_gives_plain_tensors():
    data = rl.ones(2)
    parameter = nn.Parameter(data)
    assert parameter.data_ptr() == data.data_ptr() and parameter.requires_grad and not data.requires_grad
    assert {type(each) for each in (parameter * 2, parameter[0], parameter.detach(), parameter.data)} == {rl.Tensor}
    assert repr(parameter) == "Parameter containing:\ntensor([1., 1.], requires_grad=True)"


def test_assignment_moves_a_name_between_tables():
    net = Net()
    net.count = rl.tensor(5)
    net.first.bias = None
    net.scratch = nn.Parameter(rl.ones(1))
    del net.scale
    assert list(net.state_dict()) == ["scratch", "count", "first.weight", "rest.1.weight"]
    assert net.get_buffer("count").item() == 5 and not hasattr(net, "scale")


def test_attributes_follow_writes_to_the_tables():
    net, replacement = Net(), nn.Identity()
    net._modules["first"] = replacement
    net._parameters.pop("scale")
    net._buffers.update(extra=rl.ones(1))
    assert net.first is replacement and not hasattr(net, "scale") and net.extra.item() == 1
    net._buffers.clear()
    assert not hasattr(net, "count")


def test_a_child_does_not_hide_a_method():
    net = Net()
    net.apply = nn.Linear(1, 1)
    assert "apply.weight" in net.state_dict() and net.apply(lambda module: None) is net


@pytest.mark.parametrize(
    ("error", "action"),
    [
        (TypeError, lambda net: setattr(net, "scale", rl.ones(3))),
        (TypeError, lambda net: setattr(net, "scale", nn.Tanh())),
        (TypeError, lambda net: setattr(net, "first", 3)),
        (TypeError, lambda net: setattr(net, "count", 3)),
        (KeyError, lambda net: net.register_buffer("a.b", rl.ones(1))),
        (KeyError, lambda net: net.add_module("scale", nn.Tanh())),
        (AttributeError, lambda net: net.get_submodule("first.weight")),
        (AttributeError, lambda net: net.get_parameter("count")),
        (AttributeError, lambda net: net.set_submodule("rest.5", nn.Tanh(), strict=True)),
        (AttributeError, lambda net: setattr(Net.__new__(Net), "first", nn.Tanh())),
        (ValueError, lambda net: net.train("yes")),
        (TypeError, lambda net: net.to(rl.int64)),
        (NotImplementedError, lambda net: nn.Module()(1)),
    ],
)
def test_misuse_is_refused(error, action):
    net = Net()
    before = values(net)
    with pytest.raises(error):
        action(net)
    assert values(net) == before


def test_paths_lead_to_members():
    net = Net()
    assert net.get_submodule("") is net and net.get_parameter("rest.1.weight") is net.rest[1].weight
    net.set_submodule("rest.0", nn.ReLU())
    assert type(net.get_submodule("rest.0")) is nn.ReLU


def test_modes_and_gradients():
    net = Net()
    assert not any(module.training for module in net.eval().modules())
    assert all(module.training for module in net.train().modules())
    net.first.requires_grad_(False)
    net(rl.ones(2)).backward()
    assert net.first.weight.grad is None and net.scale.grad.any()
    grad = net.scale.grad
    net.zero_grad(set_to_none=False)
    assert net.scale.grad is grad and not grad.any()
    net.zero_grad()
    assert net.scale.grad is None


def test_conversion_keeps_the_parameter_objects_and_leaves_integers():
    net = Net()
    net(rl.ones(2)).backward()
    scale = net.scale
    assert net.double() is net and net.scale is scale
    assert [each.dtype for each in (scale, scale.grad, net.scratch, net.count)] == [rl.float64] * 3 + [rl.int64]
    net(rl.ones(2, dtype=rl.float64)).backward()
    assert net.to("cpu").scale.dtype is rl.float64
    assert net.half().scale.dtype is rl.float16 and net.to(rl.ones(1)).scale.dtype is rl.float32
    weight = nn.Conv2d(2, 2, 2).to(memory_format=rl.channels_last).weight
    assert weight.is_contiguous(memory_format=rl.channels_last)


def test_loading_copies_and_assigning_shares():
    source, net = Net().double(), Net()
    scale = net.scale
    assert repr(net.load_state_dict(source.state_dict())) == "<All keys matched successfully>"
    assert values(net) == values(source) and net.scale is scale and scale.dtype is rl.float32
    net.first.requires_grad_(False)
    net.load_state_dict(source.state_dict(), assign=True)
    assert type(net.scale) is nn.Parameter and net.scale.data_ptr() == source.scale.data_ptr()
    assert net.scale.requires_grad and not net.first.weight.requires_grad


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("rest.1.weight", None, 'Missing key.*"rest.1.weight"'),
        ("rest.2.weight", rl.ones(1), 'Unexpected key.*"rest.2.weight"'),
        ("scale.more", rl.ones(1), 'Unexpected key.*"scale.more"'),
        ("scratch", rl.ones(3), 'Unexpected key.*"scratch"'),
        ("rest.1.weight", rl.ones(3), r"size mismatch for rest.1.weight.*\[3\].*\[1, 3\]"),
        ("rest.1.weight", [[1, 2, 3]], '"rest.1.weight" must be a Tensor'),
    ],
)
def test_a_bad_state_dict_is_refused_once_what_fits_is_loaded(key, value, message, assign):
    net, source = Net(), Net()
    state, last = source.state_dict() | {key: value}, net.rest[1].weight.tolist()
    with pytest.raises(RuntimeError, match=message):
        net.load_state_dict({name: each for name, each in state.items() if each is not None}, assign=assign)
    assert values(net) == values(source) | ({key: last} if key == "rest.1.weight" else {})


def test_lenient_loading_reports_keys_but_refuses_shapes():
    net = Net()
    missing, unexpected = net.load_state_dict({"scale": rl.zeros(3), "other": rl.ones(1)}, strict=False)
    assert (len(missing), unexpected, net.scale.tolist()) == (4, ["other"], [0, 0, 0])
    with pytest.raises(RuntimeError, match="size mismatch"):
        net.load_state_dict({"scale": rl.zeros(4)}, strict=False)


def test_only_an_unversioned_checkpoint_may_lack_the_count_of_batches():
    norm = nn.BatchNorm1d(2)
    state = norm.state_dict()
    del state["num_batches_tracked"]
    assert norm.load_state_dict(dict(state)) == ([], [])
    with pytest.raises(RuntimeError, match="num_batches_tracked"):
        norm.load_state_dict(state)


def test_extra_state_and_state_hooks():
    class Noted(nn.Module):
        def get_extra_state(self):
            return self.note

        def set_extra_state(self, state):
            self.note = state

    def rename(old, new):
        return lambda module, state, prefix, *_: state.update({prefix + new: state.pop(prefix + old)})

    model, loaded = nn.Sequential(Noted()), []
    model[0].note = "first"
    model[0].register_state_dict_post_hook(rename("_extra_state", "note"))
    model[0].register_load_state_dict_pre_hook(rename("note", "_extra_state"))
    model.register_load_state_dict_post_hook(lambda module, keys: loaded.append(module[0].note))
    assert model.state_dict() == {"0.note": "first"}
    model.load_state_dict({"0.note": "second"})
    assert loaded == ["second"]


def test_forward_hooks_change_arguments_and_results_until_removed():
    module = nn.Identity()
    handles = [
        module.register_forward_pre_hook(lambda _, args: args[0] + "a"),
        module.register_forward_pre_hook(
            lambda _, args, kwargs: ((args[0] + "b",), {}), prepend=True, with_kwargs=True
        ),
        module.register_forward_hook(lambda _, args, result: result + "c"),
        module.register_forward_hook(lambda _, args, kwargs, result: None, with_kwargs=True),
    ]
    assert module("-", dropped=1) == "-bac"
    for handle in handles:
        handle.remove()
    assert module("-") == "-"


def test_only_a_hook_that_asks_runs_after_a_failure():
    module, seen = nn.Module(), []
    module.register_forward_hook(lambda *_: seen.append("plain"))
    module.register_forward_hook(lambda *_: seen.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        module()
    assert seen == ["always"]


def test_backward_hooks_see_and_change_gradients():
    class Product(nn.Module):
        def forward(self, a, factor, b):
            return a * b * factor

    def hook(module, grad_input, grad_output):
        seen.extend(None if grad is None else grad.item() for grad in (*grad_input, *grad_output))
        return grad_input[0] + 1, None, grad_input[2]

    module, seen = Product(), []
    module.register_full_backward_pre_hook(lambda _, grads: (grads[0] * 10,))
    module.register_full_backward_hook(hook)
    a, b = (rl.tensor(each, requires_grad=True) for each in (2.0, 3.0))
    module(a, 5, b).relu_().backward()
    assert seen == [150, None, 100, 10] and (a.grad.item(), b.grad.item()) == (151, 100)


def test_a_backward_hook_runs_when_only_parameters_need_gradients():
    layer, seen = nn.Linear(1, 1), []
    layer.register_full_backward_hook(
        lambda _, grad_input, grad_output: seen.append((grad_input, grad_output[0].item()))
    )
    layer(rl.ones(1)).backward()
    assert seen == [((None,), 1)]


def test_a_backward_hook_refuses_a_write_to_the_input():
    layer = nn.ReLU(inplace=True)
    layer.register_full_backward_hook(lambda *_: None)
    with pytest.raises(RuntimeError, match="inplace"):
        layer(rl.ones(1, requires_grad=True) * 2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_is_whole_and_apart(duplicate):
    net = Net()
    net.tied = net.scale
    net(rl.ones(2)).backward()
    twin = duplicate(net)
    assert values(twin) == values(net) and twin.tied is twin.scale is twin._parameters["scale"]
    assert type(twin.scale) is nn.Parameter and twin.scale.requires_grad and twin.scale.grad is None
    twin.scale.data.zero_()
    twin._modules["first"] = nn.Identity()
    assert net.scale.all() and type(net.first) is nn.Linear and type(twin.first) is nn.Identity


def test_a_pickle_names_no_private_module_of_nn():
    data = pickle.dumps(nn.Sequential(nn.TransformerEncoderLayer(2, 1, 2), nn.LSTM(1, 1), nn.Conv1d(1, 1, 1)))
    assert b"nn._" not in data and b"._nn" not in data
    assert pickle.loads(data)[0].activation is nn.functional.relu


def test_a_module_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        net = Net()
        net.load_state_dict(net.state_dict())
        weight = weakref.ref(net.first.weight)
        del net
        assert weight() is None
    finally:
        gc.enable()


def test_repr():
    model = nn.ModuleDict({"net": Net(), "stack": nn.ModuleList([nn.ReLU(), nn.ReLU(), nn.ReLU(True)])})
    assert repr(model).splitlines() == [
        "ModuleDict(",
        "  (net): Net(",
        "    (first): Linear(in_features=2, out_features=3, bias=True)",
        "    (rest): Sequential(",
        "      (0): Tanh()",
        "      (1): Linear(in_features=3, out_features=1, bias=False)",
        "    )",
        "  )",
        "  (stack): ModuleList(",
        "    (0-1): 2 x ReLU()",
        "    (2): ReLU(inplace=True)",
        "  )",
        ")",
    ]


@pytest.mark.parametrize("make", [lambda items: nn.Sequential(*items), nn.ModuleList])
def test_a_sequence_of_modules_acts_like_a_list(make):
    a, b, c, d = (nn.Identity() for _ in range(4))
    modules, plain = make([a, b]), [a, b]
    for each in (modules, plain):
        each.append(c)
        each.insert(1, d)
        each[-1] = a
        del each[0]
        each += [c, c]
        assert each.pop(-2) is c
    assert list(modules) == plain and list(modules[1:3]) == plain[1:3] and list(modules + modules) == plain * 2
    assert list(modules._modules) == ["0", "1", "2", "3"] and not hasattr(modules, "4")
    with pytest.raises(IndexError):
        modules[4]
    with pytest.raises(TypeError):
        modules.insert(0, "text")
    assert list(modules) == plain


def test_a_slice_of_a_sequential_keeps_its_names():
    named = nn.Sequential(OrderedDict(a=nn.Tanh(), b=nn.Linear(1, 1, bias=False)))
    assert list(named[1:].state_dict()) == ["b.weight"]
    assert len(nn.Sequential(nn.Tanh(), nn.Tanh())[1:].append(nn.ReLU())) == 2


def test_dictionaries():
    modules = nn.ModuleDict({"b": nn.Tanh(), "a": nn.Linear(1, 1, bias=False)})
    assert list(modules) == ["b", "a"] and "a" in modules and type(modules.pop("b")) is nn.Tanh
    assert list(modules.state_dict()) == ["a.weight"]
    parameters = nn.ParameterDict({"b": rl.ones(1), "a": rl.ones(2), "note": "text"})
    assert list(parameters.state_dict()) == ["a", "b"] and type(parameters["a"]) is nn.Parameter
    assert parameters.get("note") == "text" and parameters.get("absent") is None
    for each in (modules, parameters):
        with pytest.raises(KeyError):
            each["keys"] = None
        each.clear()
        assert len(each) == len(each.state_dict()) == 0


def test_a_parameter_list():
    parameters = nn.ParameterList([rl.ones(1)]).append(rl.ones(2))
    parameters[0] = rl.ones(3)
    assert [len(each) for each in parameters] == [3, 2] and list(parameters.state_dict()) == ["0", "1"]
    assert parameters[1:][0] is parameters[-1]
