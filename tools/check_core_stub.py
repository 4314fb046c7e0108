"""Runs stubtest on `rushlight._core` alone.

Its command line always takes in submodules, and the compiled ones have no stubs of their own.
"""

import sys
from pathlib import Path
from unittest.mock import patch

from mypy import stubtest

build_stubs = stubtest.build_stubs


def build_without_submodules(modules, options, find_submodules=False):
    options.follow_imports = "silent"  # mypy itself reports on the other modules
    return build_stubs(modules, options, find_submodules=False)


if __name__ == "__main__":
    settings = Path(__file__).parents[1] / "pyproject.toml"
    options = stubtest.parse_options(["rushlight._core", "--mypy-config-file", str(settings), *sys.argv[1:]])
    with patch.object(stubtest, "build_stubs", build_without_submodules):
        sys.exit(stubtest.test_stubs(options))
