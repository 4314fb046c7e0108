from .native cimport i64

cdef enum:
    SIZE_CLASSES = 256
    HUGE_PAGE = 2 << 20

cdef i64 PAGE

cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #define rl_trim_heap() malloc_trim(0)
    #else
    #define rl_trim_heap() 0
    #endif
    """
    int trim_heap "rl_trim_heap"()  # gives the pages of what was freed back to the system

cdef extern from "Python.h" nogil:
    int Py_IsInitialized()

# A free block's own first bytes link it to the next of its size.
ctypedef struct FreeBlock:
    FreeBlock* next
    i64 freed_at
ctypedef FreeBlock* FreeList

cdef char* allocate(i64 size) except NULL
cdef void release(char* block, i64 size) noexcept
cdef void discard(char* start, i64 size) noexcept
cdef tuple live_and_cached()
cdef bint may_shelve  # whether a dead tensor may keep its block
