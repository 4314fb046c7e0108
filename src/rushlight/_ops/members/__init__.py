"""What programs ask of a tensor or set on it, which computes nothing."""
