"""The layers and losses of `rushlight.nn`, as functions."""

import typing as _typing

from rushlight._nn.activation_formulas import gelu, softsign, tanhshrink
from rushlight._nn.activations import (
    celu,
    elu,
    elu_,
    glu,
    gumbel_softmax,
    hardshrink,
    hardsigmoid,
    hardswish,
    hardtanh,
    hardtanh_,
    leaky_relu,
    leaky_relu_,
    log_softmax,
    logsigmoid,
    mish,
    prelu,
    relu,
    relu6,
    rrelu,
    selu,
    sigmoid,
    silu,
    softmax,
    softmin,
    softplus,
    softshrink,
    tanh,
    threshold,
)
from rushlight._nn.attention import scaled_dot_product_attention
from rushlight._nn.channel_norms import batch_norm, group_norm, instance_norm
from rushlight._nn.class_losses import cross_entropy, nll_loss
from rushlight._nn.convolution import conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d
from rushlight._nn.dropout import alpha_dropout, dropout, dropout1d, dropout2d, dropout3d, feature_alpha_dropout
from rushlight._nn.embedding import embedding, one_hot
from rushlight._nn.layer_norms import cosine_similarity, layer_norm, normalize, rms_norm
from rushlight._nn.linear import bilinear, linear
from rushlight._nn.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    gaussian_nll_loss,
    huber_loss,
    kl_div,
    l1_loss,
    mse_loss,
    multilabel_soft_margin_loss,
    poisson_nll_loss,
    smooth_l1_loss,
    soft_margin_loss,
)
from rushlight._nn.multi_head import multi_head_attention_forward
from rushlight._nn.padding import pad
from rushlight._nn.pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    lp_pool1d,
    lp_pool2d,
    lp_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from rushlight._ops.activations import relu_
from rushlight.nn._exports import publish as _publish

if _typing.TYPE_CHECKING:
    from rushlight._nn.ctc import ctc_loss
    from rushlight._nn.distances import pairwise_distance, pdist
    from rushlight._nn.embedding_bags import embedding_bag
    from rushlight._nn.fractional_pooling import fractional_max_pool2d, fractional_max_pool3d
    from rushlight._nn.grids import affine_grid, grid_sample
    from rushlight._nn.interpolation import interpolate, upsample, upsample_bilinear, upsample_nearest
    from rushlight._nn.linear_loss import linear_cross_entropy
    from rushlight._nn.margin_losses import (
        cosine_embedding_loss,
        hinge_embedding_loss,
        margin_ranking_loss,
        multi_margin_loss,
        multilabel_margin_loss,
        triplet_margin_loss,
        triplet_margin_with_distance_loss,
    )
    from rushlight._nn.patches import fold, unfold
    from rushlight._nn.response_norm import local_response_norm
    from rushlight._nn.shuffles import channel_shuffle, pixel_shuffle, pixel_unshuffle
    from rushlight._nn.top_level import celu_, rrelu_, selu_, threshold_
    from rushlight._nn.unpooling import max_unpool1d, max_unpool2d, max_unpool3d

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "affine_grid",
    "alpha_dropout",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "batch_norm",
    "bilinear",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "celu",
    "celu_",
    "channel_shuffle",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "cosine_embedding_loss",
    "cosine_similarity",
    "cross_entropy",
    "ctc_loss",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "elu",
    "elu_",
    "embedding",
    "embedding_bag",
    "feature_alpha_dropout",
    "fold",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_nll_loss",
    "gelu",
    "glu",
    "grid_sample",
    "group_norm",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "hinge_embedding_loss",
    "huber_loss",
    "instance_norm",
    "interpolate",
    "kl_div",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "leaky_relu_",
    "linear",
    "linear_cross_entropy",
    "local_response_norm",
    "log_softmax",
    "logsigmoid",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "margin_ranking_loss",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "mish",
    "mse_loss",
    "multi_head_attention_forward",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "multilabel_soft_margin_loss",
    "nll_loss",
    "normalize",
    "one_hot",
    "pad",
    "pairwise_distance",
    "pdist",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson_nll_loss",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rms_norm",
    "rrelu",
    "rrelu_",
    "scaled_dot_product_attention",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax",
    "softmin",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
    "unfold",
    "upsample",
    "upsample_bilinear",
    "upsample_nearest",
]

_publish(
    globals(),
    "rushlight._nn",
    "interpolation shuffles patches distances grids embedding_bags margin_losses response_norm unpooling "
    "fractional_pooling ctc linear_loss top_level",
)
