"""The graph of recorded calls, and the backward pass over it."""
