import threading
import weakref
from functools import partial

import pytest

import rushlight as rl
from rushlight._core import caches
from rushlight._core.caches import bounded_cache

MEBIBYTE = 1 << 20


def test_a_result_is_computed_once():
    calls = []

    @bounded_cache
    def plan(a, b):
        calls.append((a, b))
        return [a, b]

    assert plan(1, 2) is plan(1, 2)
    assert plan(2, 1) == [2, 1]
    assert calls == [(1, 2), (2, 1)]


@pytest.mark.parametrize(
    "hold", [lambda t: t, lambda t: [(1, {"a": t})], lambda t: partial(max, t), lambda t: lambda: t]
)
def test_all_caches_together_keep_no_more_tensors_than_the_budget(hold):
    made = []

    def plan(n):
        table = rl.empty(MEBIBYTE, dtype=rl.uint8)[:1]
        made.append(weakref.ref(table))
        return hold(table)

    first, second = bounded_cache(plan), bounded_cache(plan)
    for n in range(40):
        first(n), second(n)
    alive = [each() is not None for each in made]
    assert 0 < sum(alive) * MEBIBYTE <= caches.BUDGET
    assert alive == sorted(alive)


def test_keys_count_too():
    calls = []
    length = bounded_cache(lambda text: calls.append(0) or len(text))
    for n in [*range(40), 0]:
        length(str(n).ljust(MEBIBYTE))
    assert len(calls) == 41


def test_a_huge_result_is_not_kept_and_pushes_nothing_out():
    plan = bounded_cache(lambda n: rl.empty(n, dtype=rl.uint8))
    small = plan(1)
    assert plan(caches.BUDGET) is not plan(caches.BUDGET)
    assert plan(1) is small


def test_an_error_is_neither_kept_nor_chained():
    with pytest.raises(ZeroDivisionError) as caught:
        bounded_cache(lambda n: 1 / n)(0)
    assert caught.value.__context__ is None


def test_threads_keep_the_count_true():
    plan = bounded_cache(lambda n: bytes(100_000 + n))
    threads = [threading.Thread(target=lambda: [plan(n) for n in range(1000)]) for _ in range(4)]
    [each.start() for each in threads]
    [each.join() for each in threads]
    assert caches.bytes_held() == sum(size for *_, size in caches._oldest_first) <= caches.BUDGET
