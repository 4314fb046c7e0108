"""`SyncBatchNorm` on uneven shares of a batch gives what `BatchNorm2d` does on all of it. Run under mpiexec."""

import copy

import rushlight as rl
import rushlight.distributed as dist
from rushlight import nn
from rushlight.testing import assert_close

dist.init_process_group()
rl.set_default_dtype(rl.float64)
rl.manual_seed(0)
whole, factors = (rl.randn(5, 3, 2, 2) + 100).requires_grad_(), rl.randn(5, 3, 2, 2)
own = [slice(0, 1), slice(1, 5), slice(5, 5)][dist.get_rank()]
plain = nn.Sequential(nn.BatchNorm2d(3, momentum=None))
nn.init.uniform_(plain[0].weight)
synced, part = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain)), whole.detach()[own].requires_grad_()

wanted, found = plain(whole), synced(part)
(wanted * factors).sum().backward()
(found * factors[own]).sum().backward()
dist.all_reduce(synced[0].weight.grad)
assert_close((found, part.grad, synced[0].weight.grad), (wanted[own], whole.grad[own], plain[0].weight.grad))
assert_close(synced.state_dict(), plain.state_dict())
print("passed")
