"""Resampling, the rarer losses and activations, and the top-level forms of `nn.functional`."""

import rushlight as rl
from rushlight.nn import functional as F

IMAGE = (1, 2, 3, 3)
WORDS, OFFSETS = rl.tensor([1, 0, 3, 1, 2]), rl.tensor([0, 2, 2])
SIGNS = rl.tensor([1.0, -1.0, 1.0], dtype=rl.float64)
CLASSES, LABELS = rl.tensor([2, 0, 1]), rl.tensor([[2, 0, -1], [1, -1, 0]])
CHUNKS = rl.nn.LinearCrossEntropyOptions(batch_chunk_size=2)


def seeded(function, *args):
    rl.manual_seed(0)
    return function(*args)


def of_vector(function, *args):
    return [(lambda x: seeded(function, 2 * x, *args), [(3, 2)])]


ROWS = {
    "F.interpolate": [
        (lambda x: F.interpolate(x, (2, 5)), [IMAGE]),
        (lambda x: F.interpolate(x, (4, 2), mode="bicubic", align_corners=True), [(1, 1, 3, 3)]),
        (lambda x: F.interpolate(x, (2, 1), mode="bilinear", antialias=True), [(1, 1, 5, 3)]),
    ],
    "grid_sampler": [
        (lambda x, grid: rl.grid_sampler(x, grid, 0, 2, False), [IMAGE, (1, 1, 3, 2)]),
        (lambda x, grid: rl.grid_sampler(x, grid, 2, 0, True), [(1, 1, 3, 3), (1, 2, 1, 2)]),
    ],
    "F.affine_grid": [(lambda theta: F.affine_grid(theta, (1, 1, 2, 3), False), [(1, 2, 3)])],
    "F.unfold": [(lambda x: F.unfold(x, 2, (1, 2), 1, (2, 1)), [(1, 3, 3)])],
    "F.fold": [(lambda x: F.fold(x, (3, 2), 2), [(1, 4, 2)])],
    "F.pixel_shuffle": [(lambda x: F.pixel_shuffle(x, 2), [(4, 1, 2)])],
    "F.pixel_unshuffle": [(lambda x: F.pixel_unshuffle(x, 2), [(1, 2, 4)])],
    "F.channel_shuffle": [(lambda x: F.channel_shuffle(x, 2), [(1, 4, 2)])],
    "F.local_response_norm": [(lambda x: F.local_response_norm(x, 2, 0.5), [(1, 3, 2)])],
    "F.embedding_bag": [
        (lambda w, s: F.embedding_bag(WORDS, w, OFFSETS, mode="sum", per_sample_weights=s), [(4, 2), (5,)]),
        (lambda w: F.embedding_bag(WORDS, w, OFFSETS, padding_idx=1), [(4, 2)]),
        (lambda w: F.embedding_bag(WORDS, w, OFFSETS, mode="max"), [(4, 2)]),
    ],
    "F.hardshrink": of_vector(F.hardshrink),
    "F.softshrink": of_vector(F.softshrink),
    "F.tanhshrink": of_vector(F.tanhshrink),
    "F.gumbel_softmax": of_vector(F.gumbel_softmax),
    "celu": of_vector(rl.celu, 0.5),
    "selu": of_vector(rl.selu),
    "threshold": of_vector(rl.threshold, 0.5, 2),
    "rrelu": of_vector(rl.rrelu, 0.1, 0.5, True),
    **{
        name: of_vector(getattr(rl, name), 0.3, True)
        for name in ("dropout_", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
    },
    "constant_pad_nd": of_vector(rl.constant_pad_nd, (1, -1), 2),
    "embedding": [(lambda w: rl.embedding(w, WORDS), [(4, 2)])],
    "max_pool1d_with_indices": [(lambda x: rl.max_pool1d_with_indices(x, 2)[0], [(1, 4)])],
    "adaptive_max_pool1d": [(lambda x: rl.adaptive_max_pool1d(x, 2)[0], [(1, 4)])],
    "layer_norm": [(lambda x: rl.layer_norm(x, (3,)), [(2, 3)])],
    "group_norm": [(lambda x: rl.group_norm(x, 1), [(2, 3)])],
    "batch_norm": [(lambda x, w: rl.batch_norm(x, w, None, None, None, True, 0.1, 0.1, False), [(3, 2), (2,)])],
    "instance_norm": [(lambda x: rl.instance_norm(x, None, None, None, None, True, 0.1, 0.1, False), [(1, 2, 3)])],
    "native_layer_norm": [(lambda x: rl.native_layer_norm(x, (3,), None, None, 0.1)[0], [(2, 3)])],
    "native_group_norm": [(lambda x: rl.native_group_norm(x, None, None, 1, 2, 3, 2, 0.1), [(1, 2, 3)])],
    "native_batch_norm": [(lambda x: rl.native_batch_norm(x, None, None, None, None, True, 0.1, 0.1)[0], [(3, 2)])],
    "F.pairwise_distance": [(F.pairwise_distance, [(2, 3), (3,)])],
    "F.pdist": [(F.pdist, [(3, 2)])],
    "binary_cross_entropy_with_logits": [(rl.binary_cross_entropy_with_logits, [(3,), (3,)])],
    "cosine_embedding_loss": [(lambda x, y: rl.cosine_embedding_loss(x, y, SIGNS, -0.9), [(3, 2), (3, 2)])],
    "hinge_embedding_loss": [(lambda x: rl.hinge_embedding_loss(x, SIGNS), [(3,)])],
    "kl_div": [(lambda x, y: rl.kl_div(x, y, log_target=True), [(3,), (3,)])],
    "margin_ranking_loss": [(lambda x, y: rl.margin_ranking_loss(x, y, SIGNS, 1.0), [(3,), (3,)])],
    "poisson_nll_loss": [(lambda x, y: rl.poisson_nll_loss(x, y, True, False, 1e-8, 1), [(3,), (3,)])],
    "triplet_margin_loss": [(lambda *xs: rl.triplet_margin_loss(*xs, 3.0), [(2, 2)] * 3)],
    "F.soft_margin_loss": [(F.soft_margin_loss, [(3,), (3,)])],
    "F.multilabel_soft_margin_loss": [(F.multilabel_soft_margin_loss, [(2, 3), (2, 3), (3,)])],
    "F.poisson_nll_loss": [(lambda x, y: F.poisson_nll_loss(x, 2 * y.exp(), full=True), [(3,), (3,)])],
    "F.gaussian_nll_loss": [(lambda x, y, v: F.gaussian_nll_loss(x, y, v.exp()), [(2, 2), (2, 2), (2,)])],
    "F.margin_ranking_loss": [(lambda x, y: F.margin_ranking_loss(x, y, SIGNS, 1.0), [(3,), (3,)])],
    "F.hinge_embedding_loss": [(lambda x: F.hinge_embedding_loss(x, SIGNS), [(3,)])],
    "F.cosine_embedding_loss": [(lambda x, y: F.cosine_embedding_loss(x, y, SIGNS, -0.9), [(3, 2), (3, 2)])],
    "F.triplet_margin_loss": [(lambda *xs: F.triplet_margin_loss(*xs, 3.0, swap=True), [(2, 2)] * 3)],
    "F.multi_margin_loss": [(lambda x: F.multi_margin_loss(x, CLASSES, 2, 1.5, SIGNS), [(3, 3)])],
    "F.multilabel_margin_loss": [(lambda x: F.multilabel_margin_loss(x, LABELS), [(2, 3)])],
    "F.linear_cross_entropy": [
        (lambda x, w, b: F.linear_cross_entropy(x, w, CLASSES, linear_bias=b, options=CHUNKS), [(3, 2), (3, 2), (3,)]),
        (lambda x: F.linear_cross_entropy(x, x, CLASSES, options=CHUNKS), [(3, 2)]),
    ],
}
