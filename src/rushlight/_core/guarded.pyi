from rushlight._core import Elementwise
from rushlight._core.guards import Guards

class Guarded(Elementwise):
    guards: Guards | None
    def seal(self, guards: Guards, op: Elementwise) -> None: ...
    def unseal(self) -> None: ...
