"""What a machine with no GPU sees of CUDA. The back end's own tests are in `gpu/`."""

import os
import subprocess
import sys

import pytest

import rushlight as rl

PROBE = """
import sys
import rushlight as rl
assert not [name for name in sys.modules if "cuda" in name or ".gpu" in name]
sys.modules["cuda"] = None  # as if NVIDIA's packages were not installed
assert not rl.cuda.is_available() and not rl.cuda.is_initialized() and not rl.cuda.is_current_stream_capturing()
rl.cuda.manual_seed(0), rl.cuda.manual_seed_all(0), rl.cuda.empty_cache()
assert rl.cuda.memory_allocated() == 0 and "rushlight._cuda.backend" not in sys.modules
with rl.cuda.stream(None), rl.cuda.device(None):
    rl.ones(1).cuda()
"""


def run(code, emulate):
    settings = os.environ | {"RUSHLIGHT_CUDA_EMULATE": emulate}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=settings)


def test_probing_starts_nothing_and_a_move_says_what_is_missing():
    last_line = run(PROBE, "").stderr.splitlines()[-1]
    assert last_line.startswith("RuntimeError: cuda: argument 'device'") and ".[cuda]" in last_line


def test_the_emulator_needs_none_of_nvidia_s_packages():
    code = "import sys, rushlight as rl; sys.modules['cuda'] = None; print(rl.ones(2, device='cuda').sum())"
    assert run(code, "1").stdout == "tensor(2., device='cuda:0')\n"


def test_the_settings_of_determinism():
    rl.use_deterministic_algorithms(True, warn_only=True)
    assert rl.are_deterministic_algorithms_enabled() and rl.is_deterministic_algorithms_warn_only_enabled()
    assert rl.get_deterministic_debug_mode() == 1
    rl.set_deterministic_debug_mode("default")
    assert not rl.are_deterministic_algorithms_enabled()
    with pytest.raises(TypeError, match="'mode' must be bool"):
        rl.use_deterministic_algorithms(1)
