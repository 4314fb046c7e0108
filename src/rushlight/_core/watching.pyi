from typing import Any

from rushlight._core import Elementwise

class Watcher(Elementwise):
    watched: list[tuple[Any, str | None, Any]]
    @property
    def derived(self) -> dict[Any, Any]: ...
    def refresh(self) -> bool: ...
