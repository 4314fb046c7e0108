"""The front of a user's kernel, whose loops serve only while its function's surroundings stay as they were."""

import cython
from cython.cimports.rushlight._core.dispatch import Operator, make_vectorcallable
from cython.cimports.rushlight._core.elementwise import Elementwise
from cython.cimports.rushlight._core.guards import Guards
from cython.cimports.rushlight._core.native import Arguments, Borrowed


@cython.cclass
class Guarded(Elementwise):
    """While `guards` hold, a call goes to the operator that was sealed with them. Else it goes to `implementation`."""

    guards = cython.declare(Guards, visibility="readonly")
    sealed: Elementwise

    def seal(self, guards: Guards, op: Elementwise) -> None:
        self.guards, self.sealed = guards, op

    def unseal(self) -> None:
        self.guards, self.sealed = None, None

    @cython.cfunc
    def invoke(self, args: Arguments, count: cython.Py_ssize_t, names: Borrowed) -> object:
        guards, sealed = self.guards, self.sealed  # which the call may replace
        if guards is not None and guards.hold():
            return sealed.invoke(args, count, names)
        return Operator.invoke(self, args, count, names)


make_vectorcallable(Guarded)
