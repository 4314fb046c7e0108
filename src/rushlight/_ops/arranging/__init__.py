"""Copies with the elements joined, repeated or reordered."""
