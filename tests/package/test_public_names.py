"""Every public name and signature is pinned, since programs may rely on it for good."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from paths import DATA, ROOT

TOOL = ROOT / "tools" / "public_names.py"
PINNED = DATA / "public_names.txt"
still_accepts = runpy.run_path(str(TOOL))["still_accepts"]


def test_nothing_has_been_removed_changed_or_made_public_unawares(tmp_path):
    copy = shutil.copy(PINNED, tmp_path)
    run = subprocess.run([sys.executable, TOOL, copy], capture_output=True, text=True)
    assert not run.returncode, run.stderr
    added = set(Path(copy).read_text().splitlines()) - set(PINNED.read_text().splitlines())
    assert not added, "if these are meant to be supported for good, run `make pin`"


@pytest.mark.parametrize(
    ("new", "is_safe"),
    [
        ("(a, b=1, d=2, *, c=None)", True),
        ("(a=0, b=1, c=None)", True),
        ("(a, b=1, *rest, c=None, **more)", True),
        ("(x, b=1, *, c=None)", False),
        ("(a, d=2, b=1, *, c=None)", False),
        ("(a, b=2, *, c=None)", False),
        ("(a, b, *, c=None)", False),
        ("(a, /, b=1, *, c=None)", False),
        ("(a, *, b=1, c=None)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=None, d)", False),
        ("", False),
    ],
)
def test_which_changes_of_signature_are_safe(new, is_safe):
    assert still_accepts("(a, b=1, *, c=None)", new) is is_safe


def test_everything_public_has_a_public_module():
    """Which is how a pickle names it. A compiled class cannot change its own."""
    things = runpy.run_path(str(TOOL))["public_things"]()
    private = {name for name, thing in things.items() if callable(thing) and "._" in getattr(thing, "__module__", "")}
    assert private == {"autograd.graph.Node", "dtype"}
