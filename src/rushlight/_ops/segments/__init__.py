"""Reductions over groups of rows: the edges of a graph, an index, or the ranges of a CSR matrix."""
