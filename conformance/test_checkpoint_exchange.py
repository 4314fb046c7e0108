"""What either library saves, the other loads."""

import io
import os
from collections import Counter, OrderedDict

import pytest
import torch

import rushlight

DTYPES = sorted({kind._name for kind in vars(rushlight).values() if isinstance(kind, rushlight.dtype)})
DIRECTIONS = [(torch, rushlight), (rushlight, torch), (rushlight, rushlight)]

pytestmark = [
    pytest.mark.parametrize(("writer", "reader"), DIRECTIONS, ids=lambda library: library.__name__),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
both_formats = pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "older"])


def passed(thing, writer, reader, is_zip=True, **options):
    file = io.BytesIO()
    writer.save(thing, file, _use_new_zipfile_serialization=is_zip)
    file.seek(0)
    return reader.load(file, **options)


def network(library):
    library.manual_seed(0)
    nn = library.nn
    return nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(8, 3))


def images(library):
    return library.arange(48.0).reshape(3, 1, 4, 4).sin()


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype(writer, reader, name):
    raw = (writer.arange(32) % 2).to(writer.uint8)
    loaded = passed(raw.view(getattr(writer, name)), writer, reader)
    assert loaded.dtype is getattr(reader, name)
    assert loaded.view(reader.uint8).tolist() == raw.tolist()


@both_formats
def test_views_keep_their_geometry_and_share_their_storage(writer, reader, is_zip):
    base = writer.arange(12.0).reshape(3, 4)
    views = [base, base.t(), base[1, 1:], base[2, 3], base[:0], base[0].expand(2, 4)]
    loaded = passed(views, writer, reader, is_zip)
    for ours, theirs in zip(loaded, views, strict=True):
        assert (ours.tolist(), ours.stride()) == (theirs.tolist(), theirs.stride())
    loaded[0].add_(1)
    assert loaded[2].tolist() == [6, 7, 8]


@both_formats
def test_containers_and_small_objects(writer, reader, is_zip):
    def things(library):
        plain = [None, True, 2**70, -1.5, 1j, "é", b"\xff", bytearray(b"a"), {1}, Counter("aab"), (1, [2, {"3": 4}])]
        own = [library.Size([1, 2]), library.bfloat16, library.device("cuda", 1), library.sparse_csr]
        return OrderedDict(plain=plain, own=own)

    assert passed(things(writer), writer, reader, is_zip) == things(reader)


@both_formats
def test_kinds_of_tensor(writer, reader, is_zip):
    tagged, marked = writer.ones(2, requires_grad=True), writer.nn.Parameter(writer.ones(1), requires_grad=False)
    tagged.note, marked.note = "a", "b"
    matrix = writer.tensor([[0.0, 2.0], [3.0, 0.0]])
    things = [tagged, marked, writer.empty(2, 3, device="meta").t(), matrix.to_sparse(), matrix.to_sparse_csr()]
    tagged, marked, meta, coo, csr = passed(things, writer, reader, is_zip)
    assert (type(tagged), tagged.requires_grad, tagged.note) == (reader.Tensor, True, "a")
    assert (type(marked), marked.requires_grad, marked.note) == (reader.nn.Parameter, False, "b")
    assert (meta.is_meta, meta.stride()) == (True, (1, 3))
    assert (coo.layout, coo.is_coalesced(), csr.layout) == (reader.sparse_coo, True, reader.sparse_csr)
    assert coo.to_dense().tolist() == csr.to_dense().tolist() == matrix.tolist()


def test_a_conjugate(writer, reader):
    numbers = writer.tensor([1 + 2j]).conj()
    assert [passed(each, writer, reader).tolist() for each in (numbers, numbers.imag)] == [[1 - 2j], [-2]]


@pytest.mark.parametrize("algorithm", ["SGD", "Adam", "AdamW", "RMSprop"])
def test_training_resumes_where_it_stopped(writer, reader, algorithm):
    def trainer(library):
        model = network(library)
        options = {"momentum": 0.9} if algorithm == "SGD" else {"eps": 1e-3}
        optimiser = getattr(library.optim, algorithm)(model.parameters(), lr=0.01, **options)
        return model, optimiser, library.optim.lr_scheduler.StepLR(optimiser, 3, 0.5)

    def train(library, model, optimiser, scheduler):
        for _ in range(2):
            optimiser.zero_grad()
            model(images(library)).square().mean().backward()
            optimiser.step()
            scheduler.step()
        return model.eval()(images(library)).flatten().tolist(), model.train()

    first, second = trainer(writer), trainer(reader)
    train(writer, *first)
    for part, state in zip(second, passed([part.state_dict() for part in first], writer, reader), strict=True):
        part.load_state_dict(state)
    assert train(reader, *second)[0] == pytest.approx(train(writer, *first)[0], abs=1e-4)


@both_formats
def test_a_whole_model_opens_here(writer, reader, is_zip):
    model = network(writer).eval()
    loaded = passed(model, writer, rushlight, is_zip, weights_only=False)
    expected = model(images(writer)).flatten().tolist()
    assert loaded(images(rushlight)).flatten().tolist() == pytest.approx(expected, abs=1e-5)


@both_formats
def test_objects_that_follow_one_another_open_here(writer, reader, is_zip):
    file = io.BytesIO()
    for size in (3, 50_000, 1):
        writer.save(writer.ones(size), file, _use_new_zipfile_serialization=is_zip)
    file.seek(0)
    assert [len(rushlight.load(file)) for _ in range(3)] == [3, 50_000, 1]


def test_a_mapped_file(writer, reader, tmp_path):
    writer.save([writer.ones(3, dtype=writer.uint8), writer.arange(5.0)], tmp_path / "a.pt")
    _, loaded = reader.load(tmp_path / "a.pt", mmap=True)
    assert (loaded.tolist(), loaded.data_ptr() % 64) == ([0, 1, 2, 3, 4], 0)


@pytest.mark.skipif("LARGE_FILES" not in os.environ, reason="set LARGE_FILES; it needs 5 GB of disk and of memory")
def test_a_file_over_4_gb(writer, reader, tmp_path):
    large = writer.zeros(2**32 + 100, dtype=writer.uint8)
    large[-1] = 7
    writer.save([large, writer.arange(3)], tmp_path / "a.pt")
    del large
    large, after = reader.load(tmp_path / "a.pt")
    (tmp_path / "a.pt").unlink()
    assert (len(large), large[-2:].tolist(), after.tolist()) == (2**32 + 100, [0, 7], [0, 1, 2])
