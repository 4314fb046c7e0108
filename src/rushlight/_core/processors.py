"""How many threads a process should start with."""

import os

_PROCESSORS = "/sys/devices/system/cpu"
_GROUPS = "/sys/fs/cgroup"
_OWN_GROUPS = "/proc/self/cgroup"


def _text_of(path: str) -> str:
    """Empty if the system has no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def _requested() -> int:
    """As in PyTorch, MKL's variable comes first. OpenMP's lists a count for each level of nesting."""
    for name in ("MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost):
            return int(outermost)
    return 0


def _physical_cores() -> int:
    """Of those that the process may run on. Two threads on one core would share its vector units and caches."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    allowed = os.sched_getaffinity(0)
    if _text_of(f"{_PROCESSORS}/smt/active") == "0":
        return len(allowed)
    return len({_text_of(f"{_PROCESSORS}/cpu{n}/topology/thread_siblings_list") or n for n in allowed})


def _quotas() -> list[int]:
    """The processors' worth of time that the process's control group allows, and each group above it."""
    quotas = []
    for line in _text_of(_OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        root, steps = f"{_GROUPS}/cpu" if controllers else _GROUPS, path.rstrip("/").split("/")
        for depth in range(len(steps)):  # a container sees its own group at the root, whatever the path says
            folder = root + "/".join(steps[: depth + 1])
            if controllers:  # version 1
                quota = _text_of(f"{folder}/cpu.cfs_quota_us")
                period = _text_of(f"{folder}/cpu.cfs_period_us") if quota.isdecimal() else ""
            else:
                quota, _, period = _text_of(f"{folder}/cpu.max").partition(" ")
            if quota.isdecimal() and period.isdecimal():
                quotas.append(-(-int(quota) // int(period)))
    return quotas


def default_thread_count() -> int:
    return _requested() or min([_physical_cores(), *_quotas()])
