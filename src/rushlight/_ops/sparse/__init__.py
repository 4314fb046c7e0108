"""The sparse layouts."""
