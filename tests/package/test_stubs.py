"""The generated type stubs are current, and complete."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from paths import ROOT

import rushlight

TOOLS = ROOT / "tools"
PACKAGE = Path(rushlight.__file__).parent


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """From a new process, since other tests define operators of their own."""
    folder = tmp_path_factory.mktemp("stubs")
    for tool in ("index_deferred.py", "generate_stubs.py"):
        subprocess.run([sys.executable, TOOLS / tool, folder], check=True)
    return folder


def definitions(path):
    """By name, the last statement that defines it: in the module or, if it has one, in its class."""
    body = ast.parse(path.read_bytes()).body
    body = next((node.body for node in body if isinstance(node, ast.ClassDef)), body)
    found = {}
    for node in body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.ImportFrom(names=[ast.alias(asname=name)])
            ):
                found[name] = node
    return found


@pytest.mark.parametrize(
    "name",
    ["__init__.pyi", "_tensor.pyi", "_deferred.py", "nn/__init__.pyi", "nn/functional.pyi", "optim/__init__.pyi"],
)
def test_the_stubs_are_current(generated, name):
    is_current = (PACKAGE / name).read_bytes() == (generated / name).read_bytes()
    assert is_current, f"{name} is stale: run `make stubs`"


def test_every_public_name_has_a_stub(generated):
    assert set(rushlight.__all__) <= set(definitions(generated / "__init__.pyi"))
    methods = {name for name in vars(rushlight.Tensor) if not name.startswith("_")}
    inherited = set(vars(rushlight.Tensor.__base__))  # which the core's own stub declares
    assert methods - inherited <= set(definitions(generated / "_tensor.pyi"))


@pytest.mark.parametrize(
    ("stub", "name", "parameters", "result"),
    [
        ("__init__.pyi", "exp", "input: Tensor, *, out: Tensor | None=None", "Tensor"),
        ("__init__.pyi", "unsqueeze", "input: Tensor, dim: _int", "Tensor"),
        ("_tensor.pyi", "mul", "self, other: Tensor | _float", "Tensor"),
        ("_tensor.pyi", "mul_", "self, other: Tensor | _float", "Self"),
        ("_tensor.pyi", "__rsub__", "self, other: Tensor | _float, /", "Tensor"),
        ("_tensor.pyi", "device", "self", "_device"),
    ],
)
def test_a_stub_has_the_operators_schema_and_docstring(generated, stub, name, parameters, result):
    node = definitions(generated / stub)[name]
    assert (ast.unparse(node.args), ast.unparse(node.returns)) == (parameters, result)
    assert ast.get_docstring(node)
