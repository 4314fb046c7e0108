"""Two ranks exchange more bytes than 32 bits can count."""

import rushlight as rl
import rushlight.distributed as dist

dist.init_process_group()
rank, size = dist.get_rank(), 2**31 + 10
x = rl.empty(size, dtype=rl.uint8)


def holds(tensor, value):
    return tensor.min() == value == tensor.max()


dist.all_reduce(x.fill_(rank + 1))
assert holds(x, 3)
dist.broadcast(x.fill_(rank + 1), 1)
assert holds(x, 2)
dist.reduce(x.fill_(rank + 1), 1)
assert holds(x, 3 if rank else 1)
x.fill_(rank + 5)
dist.recv(x) if rank else dist.send(x, 1)
assert holds(x, 5)

both, x = x.view(2, -1), rl.empty(size // 2, dtype=rl.uint8)
dist.all_gather_into_tensor(both, x.fill_(rank + 1))
assert holds(both[0], 1) and holds(both[1], 2)
dist.reduce_scatter_tensor(x, both)
assert holds(x, 2 * (rank + 1))
print("passed")
