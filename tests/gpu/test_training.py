"""Autograd, modules, optimisers and users' kernels, together."""

import copy

import pytest

import rushlight as rl
import rushlight.nn.functional as F
from rushlight import nn


class Gcn(nn.Module):
    def __init__(self, edges, nodes):
        super().__init__()
        self.first, self.second = nn.Linear(12, 8), nn.Linear(8, 3)
        degrees = rl.bincount(edges[1], minlength=nodes).clamp_min(1)
        self.register_buffer("edges", edges)
        self.register_buffer("weights", (degrees[edges[0]] * degrees[edges[1]]).rsqrt().unsqueeze(1))

    def spread(self, x):
        return rl.zeros_like(x).index_add_(0, self.edges[1], x[self.edges[0]] * self.weights)

    def forward(self, x):
        return self.spread(self.second(self.spread(self.first(x)).relu()))


def train(model, optimiser, x, labels, steps):
    losses = []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = F.cross_entropy(model(x), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def test_a_gcn_trains_to_the_losses_of_the_cpu_and_resumes_from_its_optimiser():
    x, labels = rl.randn(60, 12), rl.randint(0, 3, (60,))
    model = Gcn(rl.cat([rl.randint(0, 60, (2, 100)), rl.arange(60).expand(2, -1)], 1), 60)
    moved = copy.deepcopy(model).cuda()
    on_cpu, on_gpu = (rl.optim.Adam(each.parameters(), 0.05) for each in (model, moved))
    wanted = train(model, on_cpu, x, labels, 20)
    assert train(moved, on_gpu, x.cuda(), labels.cuda(), 20) == pytest.approx(wanted, rel=1e-4)
    assert wanted[-1] < 0.8 * wanted[0] and all(each.is_cuda and each.grad.is_cuda for each in moved.parameters())
    on_gpu.load_state_dict(copy.deepcopy(on_cpu.state_dict()))  # or the two would share their counts of steps
    assert train(moved, on_gpu, x.cuda(), labels.cuda(), 3) == pytest.approx(
        train(model, on_cpu, x, labels, 3), rel=1e-3
    )
    assert moved.cpu().first.weight.grad.is_cpu


def test_a_gradient_goes_back_to_the_cpu():
    x, scale = rl.ones(3, requires_grad=True), rl.tensor([2.0, 5.0], requires_grad=True)
    (x.cuda() * scale[1]).sum().backward()
    assert x.grad.is_cpu and scale.grad.is_cpu and (x.grad.tolist(), scale.grad.tolist()) == ([5] * 3, [0, 3])


def test_a_user_s_kernel_and_its_second_derivative(agrees):
    @rl.kernel
    def bent(x, y):
        return x * x * y if x > 0 else rl.sin(x)

    def function(x, y):
        return rl.autograd.grad(bent(x, y).sum(), x, create_graph=True)

    agrees(function, rl.randn(50, requires_grad=True), rl.randn(50))


def test_a_hook_makes_its_tensors_on_the_cpu():
    x, seen = rl.ones(2, device="cuda", requires_grad=True), []
    x.register_hook(lambda grad: seen.extend([grad.device.type, rl.zeros(1).device.type]))
    x.sum().backward()
    assert seen == ["cuda", "cpu"]


def test_a_packed_batch_keeps_its_sizes_on_the_cpu():
    x = rl.randn(4, 2, 3).cuda()
    packed = nn.utils.rnn.pack_padded_sequence(x, [2, 4], enforce_sorted=False)
    padded, lengths = nn.utils.rnn.pad_packed_sequence(packed.to("cpu").to("cuda"))
    assert packed.batch_sizes.is_cpu and lengths.is_cpu and padded[:, 1].tolist() == x[:, 1].tolist()


def test_gradcheck_and_the_device_of_a_gradient():
    x = rl.ones(2, dtype=rl.float64, device="cuda", requires_grad=True)
    assert rl.autograd.gradcheck(rl.clone, x) and rl.autograd.gradgradcheck(rl.square, x)
    with pytest.raises(RuntimeError, match="grad must be on 'cuda:0'"):
        x.grad = x.detach().cpu()
    pinned = rl.ones(2, requires_grad=True)
    assert rl.autograd.grad(pinned.pin_memory().sum(), pinned)[0].tolist() == [1, 1]


def test_autocast_follows_the_lists_for_cuda():
    full, functional = rl.eye(2).cuda(), nn.functional
    half, attention = full.half(), nn.MultiheadAttention(2, 1).cuda()
    with rl.autocast("cuda"):
        lowered = [rl.einsum("i,j", full[0], full[0]), nn.GRUCell(2, 2).cuda()(full), rl.dot(half[0], half[0])]
        raised = [functional.softplus(half), functional.softmax(half, 0), 1 / half, rl.dot(half[0], full[0])]
        output, weights = attention(full, full, full, attn_mask=full.bool())
        assert (rl.eye(2) @ rl.eye(2)).dtype is rl.float32
        with pytest.raises(RuntimeError, match="with_logits"):
            functional.binary_cross_entropy(full, full)
    assert {each.dtype for each in (*lowered, output)} == {rl.float16}
    assert {each.dtype for each in (*raised, weights)} == {rl.float32}


def test_mixed_precision_by_its_older_names():
    layer, scaler = nn.Linear(2, 1).cuda(), rl.cuda.amp.GradScaler(4.0)
    with rl.cuda.amp.autocast():
        result = layer(rl.ones(1, 2).cuda())
    scaler.scale(result.float()).backward()
    assert result.dtype is rl.float16 and layer.bias.grad.tolist() == [4]
