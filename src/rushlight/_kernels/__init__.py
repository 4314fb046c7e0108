"""Kernels that users write with the ordinary API."""
