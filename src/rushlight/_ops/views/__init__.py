"""Tensors that show the memory of another."""
