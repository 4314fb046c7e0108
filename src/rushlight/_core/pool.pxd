from .native cimport TaskFunction, i64

# The tasks that one thread has yet to claim. Each share has a cache line to itself.
ctypedef struct Share:
    i64 range  # first << 32 | end
    char padding[120]

cdef int thread_count
cdef void run_tasks(TaskFunction function, void* context, i64 count) noexcept nogil
