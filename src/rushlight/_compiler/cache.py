"""Compiled kernels on disk. The cache only ever saves time: whatever goes wrong here, code is compiled again."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from functools import cache

_DIGEST_SIZE = hashlib.sha256().digest_size
_ABANDONED_AFTER = 60  # seconds


def _default_folder() -> str:
    """Raises RuntimeError for a user with no home, as in a container that is run under an arbitrary id."""
    import platformdirs

    path = platformdirs.user_cache_dir("rushlight")
    if not os.path.isabs(path):  # older releases leave the "~" in place
        raise RuntimeError("there is no home folder")
    return path


@cache
def folder() -> str | None:
    """The cache's folder, or None if there is none that only this user can write to."""
    try:
        path = os.path.join(os.path.abspath(os.environ.get("RUSHLIGHT_CACHE_DIR") or _default_folder()), "kernels")
        os.makedirs(path, mode=0o700, exist_ok=True)
        status = os.stat(path)
    except (OSError, RuntimeError):
        return None
    # What is read from here gets executed.
    return path if status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) else None


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    if (directory := folder()) is None:
        return None
    try:
        with open(os.path.join(directory, key), "rb") as file:
            seal, code = file.read(_DIGEST_SIZE), file.read()
    except OSError:
        return None
    return code if seal == _seal(key, code) else None


@cache  # once in a process, and only in one that has something to compile
def _remove_abandoned(directory: str) -> None:
    """Removes what killed processes were writing. A live one whose file goes only fails to save that kernel."""
    with suppress(OSError):
        for path in [os.path.join(directory, name) for name in os.listdir(directory) if name.endswith(".tmp")]:
            with suppress(OSError):
                if time.time() - os.stat(path).st_mtime > _ABANDONED_AFTER:
                    os.remove(path)


def write(key: str, code: bytes) -> None:
    if (directory := folder()) is None:
        return
    _remove_abandoned(directory)
    path = os.path.join(directory, key)
    temporary = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(_seal(key, code) + code)
        os.replace(temporary, path)
    except OSError:
        with suppress(OSError):
            os.remove(temporary)
