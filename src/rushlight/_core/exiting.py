"""Acts on the status that the process exits with, which Python never learns."""

import cython
from cython.cimports.rushlight._core.exiting import tell_at_exit


def report_failing_exit(descriptor: cython.int) -> None:
    """If the exit status is not 0, asks the MPI launcher at this descriptor to end the job. It needs glibc."""
    tell_at_exit(descriptor)
