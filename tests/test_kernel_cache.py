"""The cache of compiled kernels only ever saves time, and RUSHLIGHT_CPU is checked."""

import os
import platform
import subprocess
import sys

import pytest

PROGRAM = "import rushlight as rl; print((rl.tensor([1.0, 2.0]) * 3).tolist())"


def run(folder, **environment):
    environment = {**os.environ, "RUSHLIGHT_CACHE_DIR": str(folder), **environment}
    return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, timeout=60)


def check_runs(folder, **environment):
    done = run(folder, **environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[3.0, 6.0]\n", "")


def entries(folder):
    """By name, the inode, which changes when an entry is written again."""
    return {path.name: path.stat().st_ino for path in (folder / "kernels").iterdir()}


def test_a_second_process_compiles_nothing(tmp_path):
    check_runs(tmp_path)
    written = entries(tmp_path)
    check_runs(tmp_path)
    assert written and entries(tmp_path) == written
    assert (tmp_path / "kernels").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-50], lambda code: code[:100] + bytes(100) + code[200:]],
    ids=["emptied", "cut short", "overwritten"],
)
def test_a_damaged_entry_is_compiled_again(tmp_path, damage):
    check_runs(tmp_path)
    good = {path: path.read_bytes() for path in (tmp_path / "kernels").iterdir()}
    for path, code in good.items():
        path.write_bytes(damage(code))
    check_runs(tmp_path)
    assert {path: path.read_bytes() for path in (tmp_path / "kernels").iterdir()} == good


def test_a_folder_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    check_runs(tmp_path / "file" / "cache")


def test_an_entry_that_cannot_be_written_leaves_no_litter(tmp_path):
    check_runs(tmp_path)
    for path in (tmp_path / "kernels").iterdir():
        path.unlink()
        path.mkdir()  # unlike permissions, this stops root too
    blocked = entries(tmp_path)
    check_runs(tmp_path)
    assert entries(tmp_path) == blocked


def test_a_folder_that_others_can_write_to_is_not_used(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels").chmod(0o777)
    check_runs(tmp_path)
    assert not entries(tmp_path)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
def test_each_processor_has_its_own_entries(tmp_path):
    check_runs(tmp_path, RUSHLIGHT_CPU="native")
    count = len(entries(tmp_path))
    check_runs(tmp_path, RUSHLIGHT_CPU="x86-64")
    assert len(entries(tmp_path)) == 2 * count


def test_an_unknown_processor_raises_instead_of_ending_the_process(tmp_path):
    done = run(tmp_path, RUSHLIGHT_CPU="pentium9")
    assert done.returncode == 1
    assert "RuntimeError: RUSHLIGHT_CPU is 'pentium9', but this processor can run only: native" in done.stderr
