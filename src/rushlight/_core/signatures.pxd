from .native cimport Arguments, Borrowed, i64, u64

cdef enum:
    MOST_WORDS = 192
    MOST_TENSORS = 16

# All that an operator's front may go by, but for the elements.
ctypedef struct Signature:
    int length, count
    i64 words[MOST_WORDS]
    Borrowed tensors[MOST_TENSORS]
    int first_with_storage[MOST_TENSORS]  # for each tensor, the first one that has the same storage
ctypedef Signature* SignaturePointer

cdef bint describe_call(
    SignaturePointer signature, object callee, Arguments args, Py_ssize_t count, Borrowed names, bint records
) noexcept
cdef u64 hash_of(SignaturePointer signature) noexcept
