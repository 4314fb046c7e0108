"""The operators behind `linalg`."""
