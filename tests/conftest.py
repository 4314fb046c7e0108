"""Settings that every test shares."""

import ctypes.util
import re

import pytest
from hypothesis import HealthCheck, settings

import rushlight
from rushlight._compiler import building, jit, llvm_text, target
from rushlight._loops.cpu import frame

pytest.register_assert_rewrite("oracle")

# No deadline, since the first example of a dtype or a layout compiles a kernel.
settings.register_profile(
    "quick", max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")

OTHER_TARGETS = {"aarch64": target.AARCH64, "x86-64-v4": target.x86_level("x86-64-v4")}
CALL = re.compile(r"^\s+(?:bl|b|callq|jmp)\s+\*?([A-Za-z_]\w*)", re.MULTILINE)


def pytest_addoption(parser):
    parser.addoption(
        "--compile-for",
        action="append",
        default=[],
        choices=sorted(OTHER_TARGETS),
        help="also compile every loop that the tests build for this processor, without running it",
    )
    parser.addoption(
        "--vector-bytes",
        type=int,
        choices=(16, 32, 64),
        help="trace loops for vectors of this width, which LLVM splits if the processor's are narrower",
    )


def pytest_configure(config):
    building.checks_keys = True  # which also shows every loop to `--compile-for`
    if width := config.getoption("--vector-bytes"):
        target.Target.vector_bytes = width
    if names := config.getoption("--compile-for"):
        frame.trace = also_compiling_for(names, frame.trace)


def also_compiling_for(names, trace):
    c_library = ctypes.CDLL(ctypes.util.find_library("m"))  # libm, and through it libc

    def trace_for_all(skeleton, host, *description):
        traced = trace(skeleton, host, *description)  # first, since a skeleton may refuse a dtype
        for name in names:
            try:
                assembly = jit.assembly(trace(skeleton, OTHER_TARGETS[name], *description)[0])
            except Exception as error:  # must not pass for the error that a test expects
                pytest.fail(f"the loop for {description} does not compile for {name}: {error!r}")
            called = set(CALL.findall(assembly)) - {llvm_text.SCRATCH}
            if missing := [routine for routine in called if not hasattr(c_library, routine)]:
                pytest.fail(f"on {name} the loop for {description} calls {missing}, which would not link")
        return traced

    return trace_for_all


@pytest.fixture(autouse=True)
def restore_global_settings():
    threads, default_dtype = rushlight.get_num_threads(), rushlight.get_default_dtype()
    yield
    rushlight.set_num_threads(threads)
    rushlight.set_default_dtype(default_dtype)
