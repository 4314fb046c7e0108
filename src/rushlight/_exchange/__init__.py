"""Tensors to and from other libraries, and through pickle."""
