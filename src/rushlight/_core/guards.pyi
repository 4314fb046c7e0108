from enum import IntEnum
from typing import Any

ABSENT: object

class Place(IntEnum):
    ITEM = 0
    CELL = 1
    VERSION = 2
    CLASS = 3
    ATTRIBUTES = 4
    FIELD = 5
    CONTENTS = 6

class Guards:
    size: int
    def add(self, place: Place, holder: Any, key: Any = None) -> Any: ...
    def hold(self) -> bool: ...
