from .iterator cimport Iterator
from .kernel cimport Kernel

cdef int row_mode(Iterator iterator, int streamable) noexcept
cdef int run_map(Iterator iterator, Kernel kernel, int packing, bint fresh) except -1
