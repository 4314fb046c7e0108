"""The operators behind `nn.functional`."""
