"""The sparse layouts. Importing this package registers their kernels."""

from rushlight._ops.sparse import arithmetic, construction, copies, handles, products, shapes

__all__ = ["arithmetic", "construction", "copies", "handles", "products", "shapes"]
