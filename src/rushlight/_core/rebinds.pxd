cdef extern from "Python.h":
    """
    static inline int rl_has_other_threads(void) {
        PyThreadState* first = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
        return first != PyThreadState_Get() || PyThreadState_Next(first) != NULL;
    }
    """
    bint has_other_threads "rl_has_other_threads"()

cdef dict spoiled  # by thread, the frames of the calls that must launch nothing more
cdef int check_unspoiled() except -1
