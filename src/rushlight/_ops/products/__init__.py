"""Matrix products and `einsum`."""
