"""Layers, and the modules that hold their parameters."""
