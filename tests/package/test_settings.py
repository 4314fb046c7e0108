"""Settings that programs make and read back."""

import pytest

import rushlight as rl
from rushlight.nn.attention import SDPBackend, sdpa_kernel


def test_settings_say_what_is_so():
    rl.set_num_interop_threads(4)
    assert (rl.get_num_interop_threads(), rl.set_flush_denormal(True)) == (4, False)
    assert (rl.tensor(1e-40) * 1).item() > 0


def test_flags_are_restored_and_libraries_are_unavailable():
    with rl.backends.cudnn.flags(benchmark=True):
        assert rl.backends.cudnn.benchmark
    assert not (rl.backends.cudnn.benchmark or rl.backends.cudnn.is_available() or rl.backends.mps.is_available())


def test_the_switches_of_attention_and_products_read_back():
    cuda = rl.backends.cuda
    with sdpa_kernel(SDPBackend.MATH):
        assert cuda.math_sdp_enabled() and not cuda.flash_sdp_enabled()
        with cuda.sdp_kernel(enable_math=False):
            assert cuda.flash_sdp_enabled() and not cuda.math_sdp_enabled()
    assert cuda.flash_sdp_enabled() and cuda.math_sdp_enabled()
    with pytest.raises(AssertionError, match="SDPBackend"), sdpa_kernel("math"):
        pass
    cuda.matmul.allow_tf32 = True
    assert rl.get_float32_matmul_precision() == "high"
    rl.set_float32_matmul_precision("highest")
    assert not cuda.matmul.allow_tf32
