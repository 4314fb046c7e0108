"""Every call that the core makes upward. The layers above assign these as they are imported."""

from collections.abc import Callable, Sequence
from typing import Any

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

# The boxed slow path, (op, args, kwargs), for each flag: a profiler or a mode is on, an argument is an
# instance of a subclass, is a conjugate view, requires a gradient, or belongs to a back end.
to_mode: Callable[[Any, Arguments, Keywords], Any]
to_subclass: Callable[[Any, Arguments, Keywords], Any]
to_flipped: Callable[[Any, Arguments, Keywords], Any]
record_first: Callable[[Any, Arguments, Keywords], Any]  # gives the operator the `record` that takes later calls
to_backend: Callable[[Any, Arguments, Keywords], Any]
record_elsewhere: Callable[[Any, Arguments, Keywords], Any]  # for the last two together

# Whether this thread has a mode on, or autocast.
has_modes: Callable[[], bool] = bool

# Whether this thread records for autograd. Dispatch, which lies above the overlap test, assigns it.
is_recording: Callable[[], bool]

# Copies the saved tensors that are to be spared a write to this storage. The graph assigns it.
copy_spared: Callable[[Any], None]

# Is shown each tensor that is saved for a gradient, while some thread has a saver.
show_saved: Callable[[Any], None]

# Registers a node's hook, and returns its handle: (node, whether it runs before the node, hook).
hook_node: Callable[[Any, bool, Any], Any]

# Takes a view again, after a recorded write to its base.
retake: Callable[[Any], None]

# What dtypes, layouts and sizes print before their names. Programs parse it, so `install_as_torch` changes it.
package_name = "rushlight"

# The class `device`, and the back end of meta tensors.
device: Any
meta: Any

# Rewrites the message of an exception that is leaving an operator, or raises a clearer one.
explain: Callable[[Any, Exception, Arguments, Keywords], None]

# The Kernel that copies its one input to its output, converting the dtype.
copy_kernel: Any

# The package's functions by name, for the few that autograd and the complex functions are built on.
functions: dict[str, Any]

# `left @ right + addend` for complex factors.
multiply_complex: Callable[[Any, Any, Any], Any]

# Turns a list, an array or another sequence inside an index into a tensor.
index_tensor: Callable[[Any], Any]

# Advanced indexing, once slices and integers are applied: (view, dims, indices[, value]).
read_indexed: Callable[[Any, Sequence[int], Sequence[Any]], Any]
write_indexed: Callable[[Any, Sequence[int], Sequence[Any], Any], None]

# Assigns anything but a number or a tensor to a view: (view, value).
assign: Callable[[Any, Any], None]
