from .iterator cimport Iterator

# Special ways to walk the indices, as bits of the mode beside `Mode.WIDTH` and `Mode.STREAM`.
cpdef enum Picking:
    IN_STRIPS = 16  # a tile's columns of the table are copied to the stack
    BY_OWNER = 32  # every thread reads all the indices, and updates the elements or the rows that it owns
    FAR = 64  # and prefetches them

cdef bint cut_into_strips(Iterator iterator, int indices) except -1
cdef int plan_scatter(Iterator iterator, int indices, bint is_apart) except -1
