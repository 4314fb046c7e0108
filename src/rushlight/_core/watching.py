"""The front of a user's kernel, which notices when a Python variable that the kernel read has been rebound."""

import cython
from cython import cast
from cython.cimports.rushlight._core.dispatch import make_vectorcallable
from cython.cimports.rushlight._core.elementwise import Elementwise
from cython.cimports.rushlight._core.kernel import Table
from cython.cimports.rushlight._core.native import Arguments, Borrowed


@cython.cclass
class Watcher(Elementwise):
    """`watched` lists `(globals, name, value)` and `(cell, None, value)`. `derived` holds whatever depends on them."""

    watched = cython.declare(list, visibility="public")
    derived = cython.declare(dict, visibility="readonly")

    def __cinit__(self) -> None:
        self.watched, self.derived = [], {}

    @cython.ccall
    def refresh(self) -> cython.bint:
        """Forgets every loop if some variable has changed, and says whether it did."""
        entry: tuple
        for entry in self.watched:
            name = entry[1]
            if (entry[0].cell_contents if name is None else cast(dict, entry[0]).get(name)) is not entry[2]:
                self.watched, self.derived, self.kernels = [], {}, Table()
                return True
        return False

    @cython.cfunc
    def invoke(self, args: Arguments, count: cython.Py_ssize_t, names: Borrowed) -> object:
        self.refresh()
        return Elementwise.invoke(self, args, count, names)


make_vectorcallable(Watcher)
