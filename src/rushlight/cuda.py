"""What a script asks before it chooses a device. There is no CUDA back end, so the answer is always no."""

__all__ = ["device_count", "is_available"]


def device_count() -> int:
    """How many CUDA devices rushlight can use."""
    return 0


def is_available() -> bool:
    """Whether rushlight can use a CUDA device."""
    return device_count() > 0
