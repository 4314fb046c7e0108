from .native cimport i64, pthread_t

cdef extern from * nogil:
    """
    #include <pthread.h>

    static size_t rl_measure_stack(void) {
    #ifdef __APPLE__
        return pthread_get_stacksize_np(pthread_self());
    #else
        pthread_attr_t options;
        size_t size = 0;
        if (!pthread_getattr_np(pthread_self(), &options)) {
            pthread_attr_getstacksize(&options, &size);
            pthread_attr_destroy(&options);
        }
        return size;
    #endif
    }

    static __thread long long rl_stack_bytes;
    """
    size_t measure_stack "rl_measure_stack"()  # this thread's, or 0 if the system does not say
    i64 stack_bytes "rl_stack_bytes"  # 0 until it has been measured

cdef extern from "<pthread.h>" nogil:
    ctypedef unsigned long pthread_key_t
    int pthread_key_create(pthread_key_t*, void (*)(void*) noexcept nogil)
    void* pthread_getspecific(pthread_key_t)
    int pthread_setspecific(pthread_key_t, void*)
    int pthread_join(pthread_t, void**)
