"""What packages rely on beyond Module's documented methods: its tables, its `__dict__` and its private methods."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest
from paths import DATA

import rushlight as rl
from rushlight import nn
from rushlight.nn.modules import module as everywhere
from rushlight.nn.modules.utils import consume_prefix_in_state_dict_if_present
from rushlight.utils.hooks import RemovableHandle


def fresh(base=nn.Linear, **members):
    """A class of its own, since looking into an instance may change its class."""
    return type("Fresh", (base,), members)


def ones(value=1.0):
    return nn.Parameter(rl.full((1,), value))


def appending(letter):
    return lambda module, args, result: result + letter


# The instance dictionary


def test_vars_holds_what_pytorchs_does():
    layer = fresh()(1, 2)
    weight = layer.weight
    public = {name for name in vars(layer) if not name.startswith("_")}
    assert public == {"training", "in_features", "out_features"}
    assert vars(layer)["_parameters"]["weight"] is layer.weight is weight and vars(layer)["_forward_hooks"] == {}
    assert {"weight", "forward", "in_features"} <= set(dir(layer))


def test_a_write_to_the_dictionary_hides_a_member_until_it_is_undone():
    layer = fresh()(1, 1)
    weight = layer.weight
    layer.__dict__["weight"] = "hiding"
    assert layer.weight == "hiding" and layer._parameters["weight"] is weight
    del layer.__dict__["weight"]
    assert layer.weight is weight


@pytest.mark.parametrize("put", [setattr, lambda module, name, table: vars(module).update({name: table})])
def test_an_assigned_table_is_the_one_in_use(put):
    module, members, hooks = fresh(nn.Identity)(), OrderedDict(), OrderedDict()
    module.old = ones()
    put(module, "_parameters", members)
    put(module, "_forward_hooks", hooks)
    members["new"], hooks[0] = ones(), appending("a")
    assert module.new is members["new"] and not hasattr(module, "old") and module("-") == "-a"


@pytest.mark.parametrize("kind", ["copy", "shared", "updated"])
def test_a_shallow_copy_shares_the_tables(kind):
    module = fresh(nn.Identity)()
    twin = copy.copy(module) if kind == "copy" else object.__new__(type(module))
    if kind == "shared":
        twin.__dict__ = module.__dict__
    elif kind == "updated":
        twin.__dict__.update(module.__dict__)
    module.first, twin.second = ones(), ones()
    twin.register_forward_hook(appending("a"))
    assert twin.first is module.first and module.second is twin.second and module("-") == "-a"


def test_a_name_in_two_tables_is_a_parameter_first():
    layer = fresh()(1, 1)
    weight, buffer = layer.weight, rl.ones(1)
    layer._buffers["weight"] = buffer
    assert layer.weight is weight
    del layer._parameters["weight"]
    assert layer.weight is buffer


def test_an_override_of_getattr_is_asked_for_members():
    class Doubled(nn.Linear):
        def __getattr__(self, name):
            found = super().__getattr__(name)
            return found * 2 if name == "bias" else found

    layer = Doubled(1, 1)
    assert layer(rl.zeros(1)).item() == 2 * layer._parameters["bias"].item()
    assert nn.Module.__getattr__(layer, "weight") is layer.weight and not hasattr(layer, "absent")


def test_getattr_can_be_called_and_a_mixin_can_come_first():
    class Mixin:
        pass

    for layer in fresh()(1, 1), type("Mixed", (Mixin, nn.Linear), {})(1, 1):
        assert layer.__getattr__("weight") is layer.weight and "weight" not in vars(layer)


def test_everyday_use_leaves_a_module_on_the_quick_path():
    model = nn.Sequential(fresh()(1, 1), nn.BatchNorm1d(1))
    model.load_state_dict(model.double().state_dict())
    dir(model), repr(model), model.eval()
    for each in model, copy.deepcopy(model):
        assert all(module._calls_forward_directly for module in each.modules())


def test_assignment_goes_through_the_methods_that_register(monkeypatch):
    seen = []
    for name in "register_parameter", "register_buffer":
        monkeypatch.setattr(nn.Module, name, lambda self, name, value: seen.append(name))
    module = nn.Module()
    module.a, module.b = ones(), nn.Buffer(rl.ones(1))
    assert seen == ["a", "b"] and not module.state_dict()


def test_a_subclass_of_tensor_stays_one_as_a_parameter():
    class Marked(rl.Tensor):
        pass

    module = nn.Module()
    module.weight = nn.Parameter(rl.ones(1).as_subclass(Marked))
    assert [type(each) for each in module.parameters()] == [Marked] and module.weight.requires_grad
    assert not isinstance(module.weight * 2, nn.Parameter)


def test_a_deep_copy_of_a_parameter_leaves_its_attributes():
    parameter = ones()
    parameter.note = parameter * 2  # which could not be copied
    assert not hasattr(copy.deepcopy(parameter), "note")


# Calls


def test_call_impl_can_be_overridden_patched_or_compiled(monkeypatch):
    def marked(self, *args):
        return nn.Module._call_impl(self, *args) + "!"

    assert fresh(nn.Identity, _call_impl=marked)()("-") == "-!"
    module = nn.Identity()
    monkeypatch.setattr(nn.Module, "_call_impl", lambda self, input: "patched")
    assert module("-") == "patched"
    monkeypatch.undo()
    for name in "_call_impl", "_compiled_call_impl":
        setattr(module := fresh(nn.Identity)(), name, str.upper)
        assert module("a") == "A"


def test_the_tables_of_hooks_are_keyed_by_the_handles():
    module = nn.Identity()
    handle = module.register_forward_hook(hook := lambda *_: None, with_kwargs=True, always_call=True)
    assert module._forward_hooks == {handle.id: hook}
    assert handle.id in module._forward_hooks_with_kwargs and handle.id in module._forward_hooks_always_called
    module._forward_hooks[-1] = appending("a")
    handle.remove()
    assert module("-") == "-a" and not module._forward_hooks_with_kwargs
    module._forward_hooks = OrderedDict()
    assert module("-") == "-"


def test_a_handle_serves_any_table_and_is_copied_with_it():
    hooks, marks = OrderedDict(), OrderedDict()
    handle = RemovableHandle(hooks, extra_dict=marks)
    hooks[handle.id] = marks[handle.id] = True
    copied, other_handle = pickle.loads(pickle.dumps((hooks, handle)))
    other_handle.remove()
    assert hooks and not copied
    with handle:
        pass
    assert not hooks and not marks


def test_hooks_for_all_modules_run_before_a_modules_own():
    module = nn.Identity()
    module.register_forward_hook(appending("own"))
    with (
        everywhere.register_module_forward_pre_hook(lambda module, args: args[0] + "<"),
        everywhere.register_module_forward_hook(lambda *args: args[-1] + ">", with_kwargs=True),
    ):
        assert (module("-"), nn.Identity()("-")) == ("-<>own", "-<>")
    assert nn.Identity()("-") == "-"


def test_a_table_for_all_modules_can_be_assigned(monkeypatch):
    monkeypatch.setattr(everywhere, "_global_forward_hooks", OrderedDict({0: appending("a")}))
    assert nn.Identity()("-") == "-a"


def test_backward_hooks_for_all_modules():
    x = rl.ones(1, requires_grad=True)
    with (
        everywhere.register_module_full_backward_pre_hook(lambda module, grads: (grads[0] * 2,)),
        everywhere.register_module_full_backward_hook(lambda module, grads, _: (grads[0] + 1,)),
    ):
        nn.Identity()(x).backward()
    assert x.grad.item() == 3


def test_the_older_backward_hook_sees_and_changes_the_gradients_of_the_last_operation():
    def hook(module, grad_input, grad_output):
        seen.append((module, grad_output[0].item(), grad_input[0].item()))
        return (grad_input[0] * 2,)

    layer, seen, x = nn.Sigmoid(), [], rl.zeros(1, requires_grad=True)
    layer.register_backward_hook(hook)
    (layer(x) * 8).backward()
    assert seen == [(layer, 8, 2)] and x.grad.item() == 4
    with pytest.raises(RuntimeError, match="together"):
        layer.register_full_backward_hook(hook)


def test_registration_hooks_can_replace_a_member():
    with (
        everywhere.register_module_parameter_registration_hook(lambda module, name, value: ones(5.0)),
        everywhere.register_module_buffer_registration_hook(lambda module, name, value: value + 1),
        everywhere.register_module_module_registration_hook(lambda module, name, value: nn.Tanh()),
    ):
        module = nn.Module()
        module.a, module.b, module.c = ones(), nn.Buffer(rl.ones(1)), nn.ReLU()
    assert (module.a.item(), module.b.item(), type(module.c)) == (5, 2, nn.Tanh)


def test_a_failing_hook_does_not_hide_the_failure_that_it_follows():
    module = nn.Module()
    module.register_forward_hook(lambda *_: 1 / 0, always_call=True)
    with pytest.raises(NotImplementedError), pytest.warns(UserWarning, match="ZeroDivisionError"):
        module()


# State


def test_a_loader_that_visits_each_module_is_told_what_does_not_fit():
    head, found = nn.Linear(3, 2), ([], [], [])
    before = head.weight.tolist()
    state = {"head.weight": rl.ones(5, 3), "head.other": rl.ones(1), "body.weight": rl.ones(1)}
    head._load_from_state_dict(state, "head.", {}, True, *found)
    assert head.weight.tolist() == before and found[:2] == (["head.bias"], ["head.other"])
    assert "size mismatch for head.weight" in found[2][0]
    head._load_from_state_dict({"bias": rl.zeros(2)}, "", {}, False, *(found := ([], [], [])))
    assert found == ([], [], []) and not head.bias.any()


def test_loading_visits_each_module_once_and_in_order():
    class Upgrading(nn.Linear):
        _version = 2

        def _load_from_state_dict(self, state_dict, prefix, local_metadata, *args):
            events.append(("override", local_metadata["version"]))
            state_dict[prefix + "bias"] += 1
            super()._load_from_state_dict(state_dict, prefix, local_metadata, *args)

    model, events = nn.Sequential(Upgrading(1, 1)), []
    for name, module in ("outer", model), ("inner", model[0]):
        module.register_load_state_dict_pre_hook(lambda *_, name=name: events.append(f"before {name}"))
        module.register_load_state_dict_post_hook(lambda *_, name=name: events.append(f"after {name}"))
    state = nn.Sequential(nn.Linear(1, 1)).state_dict()
    state["0.bias"].zero_()
    model.load_state_dict(state)
    assert events == ["before outer", ("override", 1), "before inner", "after inner", "after outer"]
    assert model[0].bias.item() == 1


def test_a_hook_after_loading_can_excuse_keys():
    layer = nn.Linear(1, 1)
    layer.register_load_state_dict_post_hook(lambda module, keys: keys.unexpected_keys.clear())
    assert layer.load_state_dict(layer.state_dict() | {"extra": rl.ones(1)}) == ([], [])


def test_assigning_once_does_not_make_a_later_loading_assign():
    state, layer = nn.Linear(1, 1).state_dict(), nn.Linear(1, 1)
    nn.Linear(1, 1).load_state_dict(state, assign=True)
    layer.load_state_dict(state)
    assert layer.weight.data_ptr() != state["weight"].data_ptr()


def test_loading_into_a_meta_model_warns():
    with pytest.warns(UserWarning, match="assign=True"):
        nn.Linear(1, 1, device="meta").load_state_dict(nn.Linear(1, 1).state_dict())


def test_state_dict_takes_its_arguments_by_position_and_loses_a_prefix():
    state = nn.Linear(1, 1).state_dict(None, "module.", True)
    assert type(state["module.bias"]) is nn.Parameter
    consume_prefix_in_state_dict_if_present(state, "module.")
    assert (list(state), list(state._metadata)) == (["weight", "bias"], [""])


def test_a_hook_before_loading_does_not_keep_its_module_alive():
    gc.disable()
    try:
        layer = nn.LazyLinear(1)
        gone = weakref.ref(layer)
        del layer
        assert gone() is None
    finally:
        gc.enable()


# Conversion


def test_a_shorthand_for_a_dtype_leaves_complex_tensors_and_does_not_call_to():
    module = fresh(to=None)(1, 1)
    module.phase = nn.Buffer(rl.tensor(1j))
    assert module.double().cpu().phase.item() == 1j and module.weight.dtype is rl.float64


def test_a_move_to_meta_leaves_the_old_parameters_whole():
    layer = nn.Linear(1, 1)
    kept = dict(layer.named_parameters())
    assert layer.to("meta").weight.is_meta and not kept["weight"].is_meta
    layer.load_state_dict(kept, assign=True)
    assert layer.weight is kept["weight"]


# Pickles of the release that had two tables of hooks


@pytest.fixture
def stored():
    return pickle.loads((DATA / "format_1_hooks.pickle").read_bytes())


@pytest.mark.parametrize("again", [lambda stored: stored, copy.deepcopy])
def test_stored_layers_give_what_they_gave(stored, again):
    objects, results = again(stored)
    for name, layer in objects["layers"].items():
        rl.manual_seed(1)
        result = layer(objects["x"])
        rl.testing.assert_close(result[0] if isinstance(result, tuple) else result, rl.tensor(results[name]))
        assert not vars(layer).keys() & layer._parameters.keys()
    nn.utils.remove_spectral_norm(objects["layers"]["spectral_norm"])
    nn.utils.remove_weight_norm(objects["layers"]["weight_norm"])
    assert nn.utils.rnn.pad_packed_sequence(objects["packed"])[1].tolist() == [1, 2]


def test_stored_hooks_of_every_kind_still_run(stored):
    layer, x = stored[0]["layers"]["hooked"], rl.ones(2, requires_grad=True)
    layer(x).sum().backward()
    rl.testing.assert_close(x.grad, -6 * layer.weight.detach().sum(0))
    assert list(layer.state_dict()) == ["weight", "shift"]
    assert layer.load_state_dict(layer.state_dict()) == ([], [])


@pytest.mark.parametrize("is_used_first", [False, True])
@pytest.mark.parametrize("again", [lambda stored: stored, copy.deepcopy])
def test_stored_handles_remove_their_hooks(stored, is_used_first, again):
    layer, x = stored[0]["layers"]["hooked"], rl.ones(2)
    if is_used_first:
        layer(x)
    layer, handles = again((layer, stored[0]["handles"]))
    for handle in handles.values():
        handle.remove()
    assert layer(x).equal(layer.forward(x)) and list(layer.state_dict()) == ["weight", "bias"]


def test_stored_optimisers_schedules_and_distributions_go_on(stored):
    objects, results = stored
    weight, optimizer, schedule, handle = objects["training"]
    weight.grad = rl.ones(2)
    handle.remove()
    for _ in range(3):
        optimizer.step()
        schedule.step()
    assert weight.tolist() == pytest.approx(results["weight"])
    for each, rates in zip(objects["schedules"], results["rates"], strict=True):
        assert [(each.step(), each.get_last_lr()[0])[1] for _ in rates] == pytest.approx(rates)
    for each, wanted in zip(objects["distributions"], results["log_probs"], strict=True):
        assert each.log_prob(rl.tensor([0.4, 0.6])).tolist() == pytest.approx(wanted, rel=1e-5)
