"""What `autocast` does with each operator, by type of device. These are PyTorch's choices."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from math import prod
from typing import Any

from rushlight._tensor import Tensor


class Policy(Enum):
    LOWER = auto()  # the arguments, to the dtype of the block
    FLOAT32 = auto()
    WIDEST = auto()  # to float32 if one of them is
    STEPS = auto()  # the operator is made of others, and each of those follows its own policy
    FLOAT32_STEPS = auto()  # the same, from arguments in float32
    LOWER_RESULT = auto()
    REFUSE = auto()


_PRODUCTS = (
    "__matmul__ __rmatmul__ addbmm addmm baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
    "conv_transpose3d linear matmul mm prelu scaled_dot_product_attention linalg.matmul linalg.vecdot"
)
_MADE_OF_PRODUCTS = "corrcoef cov multi_head_attention_forward triplet_margin_with_distance_loss"
_LOSSES = (
    "binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy hinge_embedding_loss huber_loss kl_div "
    "l1_loss margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss nll_loss poisson_nll_loss prod "
    "smooth_l1_loss soft_margin_loss triplet_margin_loss"
)
# LAPACK and the transforms have no half precision.
_FACTORISATIONS_AND_TRANSFORMS = (
    "cholesky cholesky_inverse cholesky_solve geqrf inverse lu lu_solve orgqr ormqr pinverse qr svd triangular_solve "
    "linalg.cholesky linalg.cholesky_ex linalg.cond linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh "
    "linalg.householder_product linalg.inv linalg.inv_ex linalg.lstsq linalg.matrix_rank linalg.qr linalg.solve "
    "linalg.svd linalg.svdvals linalg.tensorinv linalg.tensorsolve view_as_complex "
    "fft.fft fft.fft2 fft.fftn fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ihfft fft.irfft fft.irfft2 fft.irfftn "
    "fft.rfft fft.rfft2 fft.rfftn stft"
)
_NAMES = {
    "cpu": {
        Policy.LOWER: _PRODUCTS,
        Policy.FLOAT32: (
            f"{_LOSSES} {_FACTORISATIONS_AND_TRANSFORMS} adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d "
            "binary_cross_entropy ctc_loss fractional_max_pool2d fractional_max_pool3d grid_sample grid_sampler "
            "lp_pool3d max_unpool1d max_unpool2d max_unpool3d nanquantile polar quantile trace "
            "adaptive_max_pool3d_with_indices fractional_max_pool2d_with_indices fractional_max_pool3d_with_indices"
        ),
        Policy.WIDEST: "index_copy",
        Policy.STEPS: f"{_MADE_OF_PRODUCTS} chain_matmul einsum linalg.multi_dot",
        Policy.FLOAT32_STEPS: "pca_lowrank svd_lowrank",
        Policy.LOWER_RESULT: "affine_grid linalg.pinv",
    },
    "cuda": {
        Policy.LOWER: f"{_PRODUCTS} addmv addr chain_matmul convolution einsum linalg.multi_dot mv",
        Policy.FLOAT32: (
            f"{_LOSSES} __pow__ __rpow__ __rtruediv__ acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp "
            "expm1 group_norm layer_norm linalg.matrix_norm linalg.norm linalg.vector_norm log log10 "
            "log1p log2 log_softmax logsumexp native_layer_norm norm normalize pdist pow reciprocal renorm rms_norm "
            "rsqrt sinh softmax softmin softplus sum tan gaussian_nll_loss gumbel_softmax local_response_norm "
            "lp_pool1d lp_pool2d lp_pool3d multilabel_soft_margin_loss pairwise_distance square "
            "cumulative_trapezoid trapezoid"
        ),
        Policy.WIDEST: (
            "addcdiv addcmul atan2 bilinear cross dot grid_sample grid_sampler index_put scatter_add tensordot vdot"
        ),
        Policy.STEPS: f"{_MADE_OF_PRODUCTS} linalg.matrix_power linear_cross_entropy matrix_power",
        Policy.LOWER_RESULT: "affine_grid",
        Policy.REFUSE: "binary_cross_entropy",
    },
}
POLICIES = {
    device_type: {name: policy for policy, names in by_policy.items() for name in names.split()}
    for device_type, by_policy in _NAMES.items()
}


Getter = Callable[..., Any]  # gives an argument of a call by its place and its name, or else a default


def _argument(args: tuple[Any, ...], kwargs: dict[str, Any], place: int, name: str, default: Any = None) -> Any:
    return args[place] if place < len(args) else kwargs.get(name, default)


def _raised_if(condition: bool) -> Policy | None:
    return Policy.FLOAT32 if condition else None


def _for_padding(get: Getter) -> Policy | None:
    mode = get(2, "mode")
    return _raised_if(mode == "replicate" or (mode == "reflect" and len(get(1, "pad")) < 6))


def _for_contraction(a: Tensor, b: Tensor, dims: Any) -> Policy | None:
    """One that leaves a single number is a dot product, which is not lowered."""
    dims = (dims.item() if dims.numel() == 1 else dims.tolist()) if isinstance(dims, Tensor) else dims
    summed = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    leaves_several = [each.numel() != prod(map(each.size, own)) for each, own in zip((a, b), summed, strict=False)]
    return Policy.LOWER if any(leaves_several) else None


def _for_power(get: Getter) -> Policy:
    return Policy.FLOAT32_STEPS if get(1, "n") < 0 else Policy.STEPS


def _for_linear_loss(get: Getter) -> Policy | None:
    """Only the calls that PyTorch takes in chunks keep their dtype."""
    if get(3, "options") is None:
        return Policy.STEPS
    is_plain = get(1, "linear_weight").ndim == 2 and not get(2, "target").dtype.is_floating_point
    return _raised_if(not is_plain or get(3, "label_smoothing"))


# The operators whose policy depends on the call.
_BY_CALL: dict[tuple[str, str], Callable[[Getter], Policy | None]] = {
    ("cpu", "inner"): lambda get: _for_contraction(get(0, "input"), get(1, "other"), ([-1], [-1])),
    ("cpu", "interpolate"): lambda get: _raised_if(get(3, "mode") == "area" and get(0, "input").ndim == 5),
    ("cpu", "linalg.matrix_power"): _for_power,
    ("cpu", "linear_cross_entropy"): _for_linear_loss,
    ("cpu", "local_response_norm"): lambda get: _raised_if(get(0, "input").ndim > 3),
    ("cpu", "masked.prod"): lambda get: _raised_if(get(0, "input").ndim or get(1, "dim") not in (None, ())),
    ("cpu", "matrix_power"): _for_power,
    ("cpu", "max_pool3d"): lambda get: _raised_if(not get(6, "return_indices")),
    ("cpu", "pad"): _for_padding,
    ("cpu", "sparse.addmm"): lambda get: Policy.LOWER,
    ("cpu", "sparse.mm"): lambda get: None if get(2, "reduce") else Policy.LOWER,
    ("cpu", "tensordot"): lambda get: _for_contraction(get(0, "a"), get(1, "b"), get(2, "dims", 2)),
    ("cuda", "interpolate"): lambda get: _raised_if(get(3, "mode") != "area"),
}
NAMES_WITH_A_POLICY = {name.removeprefix("masked.").removeprefix("sparse.") for _, name in _BY_CALL}.union(
    *POLICIES.values()
)


def policy_for(device_type: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Policy | None:
    home, name = op.__module__.removeprefix("rushlight."), op.__name__
    if home in ("masked", "sparse"):  # which have namesakes of other operators
        name = f"{home}.{name}"
    if (by_call := _BY_CALL.get((device_type, name))) is None:
        return POLICIES.get(device_type, {}).get(name)
    try:
        return by_call(partial(_argument, args, kwargs))
    except (AttributeError, IndexError, TypeError):  # a 0-d factor, or a bad call that the operator will explain
        return None
