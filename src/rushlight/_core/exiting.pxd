cdef extern from *:
    """
    #include <stdint.h>
    #include <stdio.h>
    #include <stdlib.h>
    #ifdef __GLIBC__
    static void rl_tell(int status, void* descriptor) {
        if (status & 255) dprintf((int)(intptr_t)descriptor, "cmd=abort exitcode=%d\\n", status & 255);
    }
    static void rl_tell_at_exit(int descriptor) { on_exit(rl_tell, (void*)(intptr_t)descriptor); }
    #else
    static void rl_tell_at_exit(int descriptor) {}
    #endif
    """
    void tell_at_exit "rl_tell_at_exit"(int descriptor) noexcept
