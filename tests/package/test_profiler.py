import json

import pytest

import rushlight as rl
from rushlight.profiler import profile, record_function


def counts(profiler):
    return {row.key: row.count for row in profiler.key_averages()}


def test_only_calls_inside_the_block_are_counted():
    x = rl.ones(3)
    with profile() as profiler:
        assert (x.exp().exp() * 0).sum().item() == 0
    x.exp()
    assert counts(profiler) == {"exp": 2, "__mul__": 1, "sum": 1}


def test_the_backward_pass_shows_its_operators_and_times_nest():
    x = rl.ones(3, requires_grad=True)
    with profile() as profiler, record_function("step"):
        x.tanh().sum().backward()
    rows = {row.key: row for row in profiler.key_averages()}
    assert rows["tanh_backward"].count == 1 and x.grad is not None
    assert sum(row.self_cpu_time_total for row in rows.values()) == pytest.approx(rows["step"].cpu_time_total)


def test_the_table_sorts_limits_and_groups_by_shape():
    small, large = rl.ones(2), rl.ones(3)
    with profile(record_shapes=True) as profiler:
        for x in (small, large, large):
            x.neg()
    lines = profiler.key_averages(group_by_input_shape=True).table("count", row_limit=1).splitlines()
    assert len(lines) == 3 and lines[1].split()[0] == "neg" and lines[1].split()[-2:] == ["2", "[3]"]
    with pytest.raises(ValueError, match="sort_by"):
        profiler.key_averages().table("cuda_time_total")


def test_the_chrome_trace_has_a_complete_event_for_each_call(tmp_path):
    with profile() as profiler:
        rl.zeros(2).add_(1)
    profiler.export_chrome_trace(tmp_path / "trace.json")
    first, second = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (first["name"], second["name"], first["ph"]) == ("zeros", "add_", "X")
    assert first["ts"] + first["dur"] <= second["ts"]


def test_an_error_keeps_its_message_and_stops_the_profiler():
    with pytest.raises(IndexError, match="sum: argument 'dim'"), profile() as profiler:
        rl.ones(2).sum(3)
    rl.ones(2)
    assert counts(profiler) == {"ones": 1, "sum": 1}
