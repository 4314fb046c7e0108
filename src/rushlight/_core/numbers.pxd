from .dtypes cimport dtype
from .native cimport i64

cdef i64 integer(object value, str name) except? -1
cdef object load_number(char* place, dtype kind)
cdef int store_number(char* place, dtype kind, object number) except -1
cdef object rounded(object number, dtype kind)
cpdef int check_fits(object number, dtype kind, str name) except -1
