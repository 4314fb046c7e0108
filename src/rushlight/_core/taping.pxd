cimport cython

from .native cimport Borrowed, i64

cdef extern from *:
    """
    static __thread PyObject* rl_tape_here __attribute__((unused));
    """
    Borrowed tape_here "rl_tape_here"  # only taping.py uses it

# What a call does with memory. An event is a tuple of one of these, a storage, and the details.
cdef enum Event:
    ALLOCATES  # ()
    WRITES  # (): it passed the test that every write does
    PLACES  # (): it used an offset or a size of the storage itself, and not only those of a tensor
    RUNS  # (loop, packed nest, operands), with None for a storage
    COPIES  # (offset, source, source's offset, nbytes), where the source is a storage or bytes
    ZEROES  # (offset, nbytes)
    FINDS  # (offset, bytes): it went by what a truth value was
    CHECKS  # (offset, count, size): it found int64 indices to be within a size


@cython.final
cdef class Tape:
    cdef list events  # None once it is spoiled
    cdef i64 allocated


cdef int tapes  # in all threads, so that other calls need not look at their own

cdef Tape start_tape()
cdef void stop_tape(Tape tape) noexcept
cdef bint is_taping() noexcept
cdef int note(tuple event) except -1
cdef int note_allocation(object storage, i64 nbytes) except -1
cpdef void spoil_tape() noexcept
