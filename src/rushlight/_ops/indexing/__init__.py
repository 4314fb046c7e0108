"""Gathers, scatters, subscripts and masks."""
