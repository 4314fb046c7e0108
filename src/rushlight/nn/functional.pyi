# Written by tools/generate_stubs.py: run `make stubs`, and do not edit.
"""The layers and losses of `rushlight.nn`, as functions."""

from rushlight._ops.nn.activation_formulas import gelu as gelu
from rushlight._ops.nn.activation_formulas import softsign as softsign
from rushlight._ops.nn.activation_formulas import tanhshrink as tanhshrink
from rushlight._ops.nn.activations import celu as celu
from rushlight._ops.nn.activations import elu as elu
from rushlight._ops.nn.activations import elu_ as elu_
from rushlight._ops.nn.activations import glu as glu
from rushlight._ops.nn.activations import gumbel_softmax as gumbel_softmax
from rushlight._ops.nn.activations import hardshrink as hardshrink
from rushlight._ops.nn.activations import hardsigmoid as hardsigmoid
from rushlight._ops.nn.activations import hardswish as hardswish
from rushlight._ops.nn.activations import hardtanh as hardtanh
from rushlight._ops.nn.activations import hardtanh_ as hardtanh_
from rushlight._ops.nn.activations import leaky_relu as leaky_relu
from rushlight._ops.nn.activations import leaky_relu_ as leaky_relu_
from rushlight._ops.nn.activations import log_softmax as log_softmax
from rushlight._ops.nn.activations import logsigmoid as logsigmoid
from rushlight._ops.nn.activations import mish as mish
from rushlight._ops.nn.activations import prelu as prelu
from rushlight._ops.nn.activations import relu as relu
from rushlight._ops.nn.activations import relu6 as relu6
from rushlight._ops.nn.activations import rrelu as rrelu
from rushlight._ops.nn.activations import selu as selu
from rushlight._ops.nn.activations import sigmoid as sigmoid
from rushlight._ops.nn.activations import silu as silu
from rushlight._ops.nn.activations import softmax as softmax
from rushlight._ops.nn.activations import softmin as softmin
from rushlight._ops.nn.activations import softplus as softplus
from rushlight._ops.nn.activations import softshrink as softshrink
from rushlight._ops.nn.activations import tanh as tanh
from rushlight._ops.nn.activations import threshold as threshold
from rushlight._ops.nn.attention import scaled_dot_product_attention as scaled_dot_product_attention
from rushlight._ops.nn.channel_norms import batch_norm as batch_norm
from rushlight._ops.nn.channel_norms import group_norm as group_norm
from rushlight._ops.nn.channel_norms import instance_norm as instance_norm
from rushlight._ops.nn.class_losses import cross_entropy as cross_entropy
from rushlight._ops.nn.class_losses import nll_loss as nll_loss
from rushlight._ops.nn.convolution import conv1d as conv1d
from rushlight._ops.nn.convolution import conv2d as conv2d
from rushlight._ops.nn.convolution import conv3d as conv3d
from rushlight._ops.nn.convolution import conv_transpose1d as conv_transpose1d
from rushlight._ops.nn.convolution import conv_transpose2d as conv_transpose2d
from rushlight._ops.nn.convolution import conv_transpose3d as conv_transpose3d
from rushlight._ops.nn.ctc import ctc_loss as ctc_loss
from rushlight._ops.nn.distances import pairwise_distance as pairwise_distance
from rushlight._ops.nn.distances import pdist as pdist
from rushlight._ops.nn.dropout import alpha_dropout as alpha_dropout
from rushlight._ops.nn.dropout import dropout as dropout
from rushlight._ops.nn.dropout import dropout1d as dropout1d
from rushlight._ops.nn.dropout import dropout2d as dropout2d
from rushlight._ops.nn.dropout import dropout3d as dropout3d
from rushlight._ops.nn.dropout import feature_alpha_dropout as feature_alpha_dropout
from rushlight._ops.nn.embedding import embedding as embedding
from rushlight._ops.nn.embedding import one_hot as one_hot
from rushlight._ops.nn.embedding_bags import embedding_bag as embedding_bag
from rushlight._ops.nn.fractional_pooling import fractional_max_pool2d as fractional_max_pool2d
from rushlight._ops.nn.fractional_pooling import fractional_max_pool3d as fractional_max_pool3d
from rushlight._ops.nn.grids import affine_grid as affine_grid
from rushlight._ops.nn.grids import grid_sample as grid_sample
from rushlight._ops.nn.indexed_pooling import adaptive_max_pool1d_with_indices as adaptive_max_pool1d_with_indices
from rushlight._ops.nn.indexed_pooling import adaptive_max_pool2d_with_indices as adaptive_max_pool2d_with_indices
from rushlight._ops.nn.indexed_pooling import adaptive_max_pool3d_with_indices as adaptive_max_pool3d_with_indices
from rushlight._ops.nn.indexed_pooling import fractional_max_pool2d_with_indices as fractional_max_pool2d_with_indices
from rushlight._ops.nn.indexed_pooling import fractional_max_pool3d_with_indices as fractional_max_pool3d_with_indices
from rushlight._ops.nn.indexed_pooling import max_pool2d_with_indices as max_pool2d_with_indices
from rushlight._ops.nn.indexed_pooling import max_pool3d_with_indices as max_pool3d_with_indices
from rushlight._ops.nn.interpolation import interpolate as interpolate
from rushlight._ops.nn.interpolation import upsample as upsample
from rushlight._ops.nn.interpolation import upsample_bilinear as upsample_bilinear
from rushlight._ops.nn.interpolation import upsample_nearest as upsample_nearest
from rushlight._ops.nn.layer_norms import cosine_similarity as cosine_similarity
from rushlight._ops.nn.layer_norms import layer_norm as layer_norm
from rushlight._ops.nn.layer_norms import normalize as normalize
from rushlight._ops.nn.layer_norms import rms_norm as rms_norm
from rushlight._ops.nn.linear import bilinear as bilinear
from rushlight._ops.nn.linear import linear as linear
from rushlight._ops.nn.linear_loss import linear_cross_entropy as linear_cross_entropy
from rushlight._ops.nn.losses import binary_cross_entropy as binary_cross_entropy
from rushlight._ops.nn.losses import binary_cross_entropy_with_logits as binary_cross_entropy_with_logits
from rushlight._ops.nn.losses import gaussian_nll_loss as gaussian_nll_loss
from rushlight._ops.nn.losses import huber_loss as huber_loss
from rushlight._ops.nn.losses import kl_div as kl_div
from rushlight._ops.nn.losses import l1_loss as l1_loss
from rushlight._ops.nn.losses import mse_loss as mse_loss
from rushlight._ops.nn.losses import multilabel_soft_margin_loss as multilabel_soft_margin_loss
from rushlight._ops.nn.losses import poisson_nll_loss as poisson_nll_loss
from rushlight._ops.nn.losses import smooth_l1_loss as smooth_l1_loss
from rushlight._ops.nn.losses import soft_margin_loss as soft_margin_loss
from rushlight._ops.nn.margin_losses import cosine_embedding_loss as cosine_embedding_loss
from rushlight._ops.nn.margin_losses import hinge_embedding_loss as hinge_embedding_loss
from rushlight._ops.nn.margin_losses import margin_ranking_loss as margin_ranking_loss
from rushlight._ops.nn.margin_losses import multi_margin_loss as multi_margin_loss
from rushlight._ops.nn.margin_losses import multilabel_margin_loss as multilabel_margin_loss
from rushlight._ops.nn.margin_losses import triplet_margin_loss as triplet_margin_loss
from rushlight._ops.nn.margin_losses import triplet_margin_with_distance_loss as triplet_margin_with_distance_loss
from rushlight._ops.nn.multi_head import multi_head_attention_forward as multi_head_attention_forward
from rushlight._ops.nn.padding import pad as pad
from rushlight._ops.nn.patches import fold as fold
from rushlight._ops.nn.patches import unfold as unfold
from rushlight._ops.nn.pooling import adaptive_avg_pool1d as adaptive_avg_pool1d
from rushlight._ops.nn.pooling import adaptive_avg_pool2d as adaptive_avg_pool2d
from rushlight._ops.nn.pooling import adaptive_avg_pool3d as adaptive_avg_pool3d
from rushlight._ops.nn.pooling import adaptive_max_pool1d as adaptive_max_pool1d
from rushlight._ops.nn.pooling import adaptive_max_pool2d as adaptive_max_pool2d
from rushlight._ops.nn.pooling import adaptive_max_pool3d as adaptive_max_pool3d
from rushlight._ops.nn.pooling import avg_pool1d as avg_pool1d
from rushlight._ops.nn.pooling import avg_pool2d as avg_pool2d
from rushlight._ops.nn.pooling import avg_pool3d as avg_pool3d
from rushlight._ops.nn.pooling import lp_pool1d as lp_pool1d
from rushlight._ops.nn.pooling import lp_pool2d as lp_pool2d
from rushlight._ops.nn.pooling import lp_pool3d as lp_pool3d
from rushlight._ops.nn.pooling import max_pool1d as max_pool1d
from rushlight._ops.nn.pooling import max_pool2d as max_pool2d
from rushlight._ops.nn.pooling import max_pool3d as max_pool3d
from rushlight._ops.nn.response_norm import local_response_norm as local_response_norm
from rushlight._ops.nn.shuffles import channel_shuffle as channel_shuffle
from rushlight._ops.nn.shuffles import pixel_shuffle as pixel_shuffle
from rushlight._ops.nn.shuffles import pixel_unshuffle as pixel_unshuffle
from rushlight._ops.nn.top_level import celu_ as celu_
from rushlight._ops.nn.top_level import max_pool1d_with_indices as max_pool1d_with_indices
from rushlight._ops.nn.top_level import rrelu_ as rrelu_
from rushlight._ops.nn.top_level import selu_ as selu_
from rushlight._ops.nn.top_level import threshold_ as threshold_
from rushlight._ops.nn.unpooling import max_unpool1d as max_unpool1d
from rushlight._ops.nn.unpooling import max_unpool2d as max_unpool2d
from rushlight._ops.nn.unpooling import max_unpool3d as max_unpool3d
from rushlight._ops.pointwise.activations import relu_ as relu_

__all__: list[str] = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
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
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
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
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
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
