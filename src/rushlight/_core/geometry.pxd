from .native cimport Integers, i64

cdef i64 checked_product(i64 a, i64 b) except? -1
cdef i64 count_elements(int rank, Integers sizes) except -1
cdef i64 span(int rank, Integers sizes, Integers strides) except -1
cdef int fill_default_strides(int rank, Integers sizes, Integers strides) except -1
cdef bint is_row_major(int rank, Integers sizes, Integers strides) noexcept
cdef int packing(int rank, Integers sizes, Integers strides) noexcept
cdef bint view_strides(int rank, Integers sizes, Integers strides, int new_rank, Integers new_sizes, Integers new_strides) noexcept
cdef int check_dims(i64 rank) except -1
cdef int read_integers(object values, Integers into, str name) except -1
cpdef int wrap_dim(object dim, int rank, str name=*) except -1
cdef tuple as_tuple(int count, Integers values)
cdef list as_list(int count, Integers values)

cdef enum Packing:
    DENSE_PACKING  # every element has its own place, and there are no gaps
    GAPPED  # every element has its own place
    MAY_OVERLAP
    EXPANDED  # a stride of 0 repeats elements
