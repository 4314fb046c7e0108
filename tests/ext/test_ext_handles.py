import weakref

import pytest

import rushlight as rl
from rushlight import ext


def test_a_handle_owns_its_tensor_until_it_is_reclaimed():
    x = rl.tensor([1.0])
    watch, handle = weakref.ref(x), ext.release(x)
    del x
    assert ext.borrow(handle).tolist() == [1]
    assert ext.reclaim(handle).tolist() == [1]
    assert watch() is None


def test_use_counts_follow_variables_views_and_handles():
    x = rl.zeros(2)
    counts = [ext.use_count(x)]
    handle = ext.release(x)
    counts.append(ext.use_count(x))
    ext.incref(handle)
    again = ext.release(x)
    counts.append(ext.use_count(x))
    for _ in range(3):
        ext.decref(handle)
    view = x[1:]
    counts.append(ext.use_count(x))
    assert counts == [1, 2, 4, 2] and again == handle
    assert ext.storage_use_count(view) == 2


@pytest.mark.parametrize("use", [ext.reclaim, ext.borrow, ext.incref, ext.decref, ext.lock, ext.weak_decref])
def test_a_stale_or_invented_handle_raises(use):
    x = rl.zeros(1)
    handle = ext.release(x)
    ext.reclaim(handle)
    newer = ext.release(x)
    for bad in (handle, id(x), -1):
        with pytest.raises(ValueError, match="not a live"):
            use(bad)
    ext.decref(newer)


def test_none_is_the_null_handle():
    assert ext.release(None) == ext.weak_handle(None) == ext.lock(0) == 0
    assert ext.reclaim(0) is None
    assert ext.use_count(None) == ext.weak_use_count(None) == ext.storage_use_count(None) == 0


def test_weak_handles_lock_compare_and_outlive_their_tensor():
    x, y = rl.zeros(1), rl.zeros(1)
    weak, same, other = ext.weak_handle(x), ext.weak_handle(x), ext.weak_handle(y)
    ext.weak_incref(weak)
    counts = ext.use_count(x), ext.weak_use_count(x)
    assert weak == same != other and counts == (1, 3)
    assert ext.reclaim(ext.lock(weak)) is x
    with pytest.raises(ValueError, match="not a live handle"):
        ext.reclaim(weak)
    del x
    assert ext.lock(weak) == 0
    for _ in range(3):
        ext.weak_decref(weak)
    ext.weak_decref(other)
    with pytest.raises(ValueError, match="not a live weak handle"):
        ext.lock(weak)
