cimport cython

from .dtypes cimport dtype
from .kernel cimport Loop
from .native cimport MAX_OPERANDS, Integers, i64, u64
from .signatures cimport MOST_TENSORS, SignaturePointer

# An operand's address is an offset from one of these bases.
cdef enum:
    FIXED = 0  # address 0, for what the plan itself holds
    TEMPORARY = 1  # one block for all that the call allocates and does not return
    FIRST_ARGUMENT = 2  # the first element of each tensor among the arguments
    FIRST_RESULT = FIRST_ARGUMENT + MOST_TENSORS  # each storage that is returned
    MOST_RESULTS = 32
    BASES = FIRST_RESULT + MOST_RESULTS


@cython.final
cdef class Step:
    cdef Loop loop
    cdef bytes nest  # packed
    cdef bint is_one_tile
    cdef int operands
    cdef i64 inner, outer
    cdef Integers strides, parameters  # inside `nest`
    cdef int bases[MAX_OPERANDS]
    cdef i64 offsets[MAX_OPERANDS]


# A tensor that the call returns, or the base of one.
@cython.final
cdef class Result:
    cdef int place  # among the plan's results
    cdef int argument  # whose storage it has, or -1
    cdef int sharing  # the earlier result whose storage it has, or -1
    cdef int base  # the earlier result that it is a view of, or -1
    cdef bint is_argument, is_view, fills_storage
    cdef dtype kind
    cdef int rank
    cdef bytes geometry  # the sizes, and then the strides
    cdef i64 offset, nbytes, version
    cdef object shape


@cython.final
cdef class Plan:
    cdef u64 hash
    cdef bytes words
    cdef Plan next  # with the same place in the table
    cdef list steps  # None if the call must always go to its front
    cdef list results, held
    cdef object returned  # a Result, or a constant, or a container of them
    cdef i64 temporary, size, hits, misses
    cdef bint is_long
    cdef unsigned int written, placed  # a bit for each argument
    cdef i64 counts[MOST_TENSORS]  # of the writes to each
    cdef i64 offsets[MOST_TENSORS]  # which a placed one must have, with a storage of these bytes
    cdef i64 storage_bytes[MOST_TENSORS]


cdef bint fill_in(Plan plan, SignaturePointer signature, list versions, list events, object returned) except -1
