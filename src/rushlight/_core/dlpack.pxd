# The structures of DLPack 1.0, and the calls that its capsules need.
cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from .native cimport Borrowed, Integers, u64

ctypedef void (*Deleter)(void* managed) noexcept nogil

ctypedef struct Description:
    char* data
    int32_t device_type
    int32_t device_index
    int32_t rank
    uint8_t type_code
    uint8_t bits
    uint16_t lanes
    Integers sizes
    Integers strides
    u64 byte_offset

ctypedef struct Legacy:
    Description tensor
    Borrowed context
    Deleter deleter

ctypedef struct Versioned:
    uint32_t major
    uint32_t minor
    Borrowed context
    Deleter deleter
    u64 flags
    Description tensor

ctypedef Description* DescriptionPointer
ctypedef Legacy* LegacyPointer
ctypedef Versioned* VersionedPointer

cdef extern from "Python.h" nogil:
    ctypedef enum PyGILState_STATE:
        pass
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE)
    bint Py_IsInitialized()
    void Py_IncRef(Borrowed)
    void Py_DecRef(Borrowed)

cdef extern from "Python.h":
    object PyCapsule_New(void*, const char*, void (*)(Borrowed) noexcept)
    bint PyCapsule_IsValid(Borrowed, const char*)
    void* PyCapsule_GetPointer(Borrowed, const char*)
    int PyCapsule_SetName(object, const char*) except -1


@cython.final
cdef class Loan:
    cdef void* managed
    cdef Deleter deleter
