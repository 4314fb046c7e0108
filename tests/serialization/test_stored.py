"""Everything public that the first release could pickle still opens, and does what it did. See `stored_samples.py`."""

import inspect
import io
import lzma
import pickle
import subprocess
import sys

import pytest
from paths import DATA
from stored_samples import as_weights, behaviour, public

import rushlight as rl
from rushlight import _moved

pytestmark = pytest.mark.filterwarnings("ignore")
STORED = pickle.loads(lzma.decompress((DATA / "format_1_everything.pickle.xz").read_bytes()))
REFERENCES, INSTANCES = STORED["references"], STORED["instances"]


def opens_as_itself(name):
    try:
        found = pickle.loads(REFERENCES[name])
    except (ImportError, AttributeError):
        return False
    if found == public(name):
        return True
    owner = name.rpartition(".")[0]  # a class may since have got a method of its own
    return inspect.isfunction(found) and inspect.isclass(public(owner)) and public(owner) is not rl.Tensor


def test_every_class_function_and_method_is_found():
    assert len(REFERENCES) > 3000
    assert [name for name in REFERENCES if not opens_as_itself(name)] == [], "these need entries in _moved.py"


@pytest.mark.parametrize("name", INSTANCES)
def test_an_instance_does_what_it_did(name):
    stored = INSTANCES[name]
    words, numbers = stored["does"]
    copies = [pickle.loads(stored["pickle"]), rl.load(io.BytesIO(stored["save"]), weights_only=False)]
    copies.append(pickle.loads(pickle.dumps(pickle.loads(stored["pickle"]))))
    if stored["as weights"]:
        copies.append(as_weights(stored))
    for copy in copies:
        assert type(copy).__name__ == stored["class"]
        assert behaviour(copy) == (words, pytest.approx(numbers, rel=1e-4, abs=1e-5, nan_ok=True))


def test_an_old_name_is_allowed_only_for_the_very_thing_that_is():
    file = INSTANCES["distributed.Backend"]["save"]
    with rl.serialization.safe_globals([rl.ext.Backend]), pytest.raises(pickle.UnpicklingError, match="Backend"):
        rl.load(io.BytesIO(file))


def test_old_modules_open_in_a_process_that_has_imported_nothing():
    lines = [f"import {module}" for module in sorted(_moved.OLD_MODULES)]
    lines.append("assert rushlight._ops.gradients.RemovableHandle is rushlight.utils.hooks.RemovableHandle")
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)


def test_a_module_that_never_was_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        import rushlight._math.other  # noqa: F401


# By module, the private names in other pickles of named results, layers with hooks, distributions and loaders.
PICKLED_PRIVATE_NAMES = {
    "_linalg.results": "CholeskyAndInfo Eigenpairs InverseAndInfo LeastSquares PLU PackedLD PackedLDAndInfo PackedLU "
    "PackedLUAndInfo QR Reflectors SignAndLogarithm SolutionAndCoefficient SolutionAndInfo USV USVh",
    "_math.float_parts": "MantissaAndExponent",
    "_math.histograms": "Histogram",
    "_math.reductions": "MinAndMax",
    "_ops.gradients": "RemovableHandle",
    "distributed._reductions": "ReduceOp",
    "distributions._transform": "_InverseTransform",
    "distributions.constraints": "_Boolean _Dependent _GreaterThan _GreaterThanEq _HalfOpenInterval "
    "_IndependentConstraint _IntegerGreaterThan _IntegerInterval _Interval _LessThan _LowerCholesky _LowerTriangular "
    "_Multinomial _OneHot _PositiveDefinite _PositiveSemidefinite _Real _Simplex _Square _Symmetric",
    "nn._hook_tables": "_without_result",
    "nn._lazy": "_infer_parameters _lazy_load_hook",
    "nn._loading": "IncompatibleKeys",
    "nn.utils._weight_norms": "PowerIteration WeightNorm _SpectralNormHook _WeightNormHook",
    "optim.swa_utils": "_Blend",
    "utils.data._utils.collate": "default_collate default_convert",
    "utils.data.dataloader": "_InfiniteConstantSampler",
}


@pytest.mark.parametrize("module", PICKLED_PRIVATE_NAMES)
def test_the_private_names_in_stored_pickles_are_still_found(module):
    for name in PICKLED_PRIVATE_NAMES[module].split():
        assert callable(pickle.loads(pickle.GLOBAL + f"rushlight.{module}\n{name}\n".encode() + pickle.STOP))
