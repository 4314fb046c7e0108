"""New tensors: of a shape, from data, and as copies."""
