"""Storages on a GPU."""

import copy
import io

import rushlight as rl


def test_views_that_are_deep_copied_together_share_their_new_memory():
    x = rl.arange(4.0).cuda()
    base, tail = copy.deepcopy([x, x[2:]])
    tail.zero_()
    assert (base.device, base.tolist(), x.tolist()) == (x.device, [0, 1, 0, 0], [0, 1, 2, 3])


def test_map_location_may_move_a_storage_either_way():
    rl.save(rl.arange(3), file := io.BytesIO())
    for rule, place in ((lambda each, _: each.cuda(), "cuda"), (lambda each, _: each.cuda().cpu(), "cpu")):
        file.seek(0)
        loaded = rl.load(file, map_location=rule)
        assert (loaded.device.type, loaded.tolist()) == (place, [0, 1, 2])
