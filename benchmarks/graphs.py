"""Times message passing and CSR @ dense on one random graph, beside PyTorch and SciPy. Run it on an idle machine."""

import argparse
import statistics
import subprocess
import sys
import time
import warnings

import numpy as np

import rushlight


def make_graph(options):
    rng = np.random.default_rng(0)
    source, target = rng.integers(0, options.nodes, (2, options.edges))
    x = rng.standard_normal((options.nodes, options.features), np.float32)
    return x, source, target, rng.random(options.edges, np.float32)


def fused(x, source, target, weight=None):
    return rushlight.segment.propagate(x, source, target, weight)


def in_steps(x, source, target, weight=None):
    messages = x.index_select(0, source)
    return x.new_zeros(x.shape).index_add_(0, target, messages if weight is None else messages * weight[:, None])


def with_backward(function, x, source, target, weight):
    x, weight = x.detach().requires_grad_(), weight.detach().requires_grad_()
    result = function(x, source, target, weight)
    result.backward(result.detach())
    return x.grad


def median_seconds(call, repeat):
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(title, repeat, ours, **peers):
    """Checks that the answers agree, which also warms each library up, and then times them."""
    result = np.asarray(ours())
    for peer in peers.values():
        np.testing.assert_allclose(result, peer(), rtol=1e-4, atol=1e-4 * abs(result).max())
    time.sleep(0.3)  # for the peers' threads to stop spinning
    own = median_seconds(ours, repeat)
    theirs = {name: median_seconds(peer, repeat) for name, peer in peers.items()}
    others = "".join(f"  {name} {each * 1e3:7.1f} ms ({each / own:4.1f}x)" for name, each in theirs.items())
    print(f"{title:<34}rushlight {own * 1e3:6.1f} ms{others}")


def resident_bytes(field):
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith(field))


def print_extra_memory(options):
    """How far one forward and backward pass raises the peak of a fresh process. Only Linux can say."""
    library = __import__(options.memory_of)
    function = fused if library is rushlight else in_steps
    small = argparse.Namespace(nodes=8, edges=8, features=options.features)
    with_backward(function, *map(library.from_numpy, make_graph(small)))  # loads and compiles what it needs
    tensors = list(map(library.from_numpy, make_graph(options)))
    before = resident_bytes("VmRSS")
    function(*tensors)
    forward = resident_bytes("VmHWM") - before
    with_backward(function, *tensors)
    both = resident_bytes("VmHWM") - before
    print(
        f"{'extra memory, ' + options.memory_of:<34}forward {forward / 1e6:.0f} MB, with backward {both / 1e6:.0f} MB"
    )


def print_times(options):
    import scipy.sparse
    import torch

    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    arrays, repeat = make_graph(options), options.repeat
    ours, theirs = list(map(rushlight.from_numpy, arrays)), list(map(torch.from_numpy, arrays))
    compare("propagate", repeat, lambda: fused(*ours[:3]), PyTorch=lambda: in_steps(*theirs[:3]))
    compare("propagate, weighted", repeat, lambda: fused(*ours), PyTorch=lambda: in_steps(*theirs))
    compare(
        "propagate, weighted, and backward",
        repeat,
        lambda: with_backward(fused, *ours),
        PyTorch=lambda: with_backward(in_steps, *theirs),
    )
    x, source, target, weight = arrays
    matrix = scipy.sparse.csr_array((weight, (target, source)), (options.nodes, options.nodes))
    our_matrix, their_matrix = (
        library.sparse_csr_tensor(
            *map(library.from_numpy, (matrix.indptr, matrix.indices, matrix.data)), matrix.shape, check_invariants=True
        )
        for library in (rushlight, torch)
    )
    compare(
        "CSR @ dense",
        repeat,
        lambda: our_matrix @ ours[0],
        PyTorch=lambda: their_matrix @ theirs[0],
        SciPy=lambda: matrix @ x,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"nodes": 50_000, "edges": 500_000, "features": 64, "repeat": 15}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--memory-of", choices=["rushlight", "torch"], help="measure only this library's memory")
    options = parser.parse_args()
    if options.memory_of:
        print_extra_memory(options)
        return
    print(f"{options.edges} edges, {options.nodes} nodes, {options.features} features; medians of {options.repeat}")
    print_times(options)
    sys.stdout.flush()
    for library in ("rushlight", "torch") if sys.platform == "linux" else ():
        subprocess.run([sys.executable, *sys.argv, "--memory-of", library], check=True)


if __name__ == "__main__":
    main()
