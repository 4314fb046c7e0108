"""The tests of the CUDA back end: `make test-cuda` runs them in the emulator, and `make test-gpu` on hardware."""

import os
import subprocess

import pytest

import rushlight as rl
from rushlight._compiler import building
from rushlight._compiler.gpu.ptx import build_ptx
from rushlight._cuda.emulator import Emulator

ARCHITECTURES = ("sm_75", "sm_90")
IS_EMULATED = os.environ.get("RUSHLIGHT_CUDA_EMULATE", "0") not in ("", "0")


def pytest_configure(config):
    building.checks_keys = True
    config.addinivalue_line("markers", "emulated: looks inside the emulator, so it does not run on hardware")


def pytest_runtest_setup(item):
    if item.get_closest_marker("emulated") and not IS_EMULATED:
        pytest.skip("needs the emulator")


@pytest.fixture(scope="session")
def ptxas():
    from cuda.pathfinder import find_nvidia_binary_utility

    path = find_nvidia_binary_utility("ptxas")
    assert path, "ptxas is missing: pip install --group test-cuda"
    return path


@pytest.fixture(autouse=True)
def assembled_and_settled(request, monkeypatch, tmp_path):
    """Has ptxas assemble every kernel that the emulator is given. On hardware the driver does that."""
    rl.cuda.init()  # which says why if there is no device
    rl.manual_seed(0)
    texts, load = [], Emulator.load

    def load_and_keep(self, key, trace):
        traced = trace()
        texts.append(build_ptx(key, lambda: traced).code)
        return load(self, key, lambda: traced)

    monkeypatch.setattr(Emulator, "load", load_and_keep)
    ptxas = request.getfixturevalue("ptxas") if IS_EMULATED else None
    yield
    rl.use_deterministic_algorithms(False)
    rl.cuda.synchronize()
    for text in texts:
        (source := tmp_path / "kernel.ptx").write_bytes(text)
        for architecture in ARCHITECTURES:
            command = [ptxas, "--warning-as-error", f"-arch={architecture}", source, "-o", tmp_path / "kernel.cubin"]
            done = subprocess.run(command, capture_output=True, text=True)
            assert not done.returncode, done.stderr


@pytest.fixture
def orders(monkeypatch):
    """`for _ in orders():` runs a body twice, the second time with the emulator's threads in reverse."""

    def each():
        for reverses in (False, True):
            monkeypatch.setattr(Emulator, "reverses", reverses)
            yield

    return each


@pytest.fixture
def agrees(orders):
    """Checks that a function of tensors gives on the GPU what it gives on the CPU, and so do its gradients."""

    def run(function, tensors, device):
        given = [each.detach().to(device, copy=True).requires_grad_(each.requires_grad) for each in tensors]
        results = function(*given)
        results = list(results) if isinstance(results, tuple | list) else [results]
        if wanted := [each for each in given if each.requires_grad]:
            recorded = [each for each in results if each.requires_grad]
            seeds = [rl.linspace(-1, 2, each.numel()).view(each.shape).to(each.dtype).to(device) for each in recorded]
            results += rl.autograd.grad(recorded, wanted, seeds)
        return results

    def check(function, *tensors, tolerance=1e-5):
        expected = run(function, tensors, "cpu")
        for _ in orders():
            for found, wanted in zip(run(function, tensors, "cuda"), expected, strict=True):
                assert found.is_cuda
                rl.testing.assert_close(found.cpu(), wanted, rtol=tolerance, atol=tolerance, equal_nan=True)

    return check
