from .native cimport i64

# A user's loop over one row.
ctypedef void (*RowFunction)(char** data, i64* strides, i64 count) noexcept nogil
