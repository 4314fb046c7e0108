"""The order in memory of a layer's result decides which `view` of it works, so it is PyTorch's."""

import pytest

import rushlight as rl
from rushlight.nn import functional as F

ONES = rl.ones(8)


def channels_last(*shape, margin=0):
    """With a `margin`, a crop of a larger one."""
    sizes = [size + margin for size in shape[2:]]
    whole = rl.rand(shape[0], *sizes, shape[1]).movedim(-1, 1)
    return whole[(..., *map(slice, shape[2:]))]


def check(call, x, is_last):
    result = call(x)
    assert (result.movedim(1, -1) if is_last else result).is_contiguous()
    rl.testing.assert_close(result, call(x.contiguous()))


@pytest.mark.parametrize("margin", [0, 2])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.max_pool2d(x, 2),
        lambda x: F.max_pool2d(x, 2, return_indices=True)[1],
        lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
        lambda x: F.adaptive_avg_pool2d(x, 3),
        lambda x: F.adaptive_max_pool2d(x, 3),
        lambda x: F.max_unpool2d(x, rl.arange(24).view(4, 6).expand(x.shape), 2),
        lambda x: F.conv2d(x, rl.ones(3, 8, 2, 2)),
        lambda x: F.conv_transpose2d(x, rl.ones(8, 3, 2, 2), stride=2),
        lambda x: F.batch_norm(x, None, None, training=True),
        lambda x: F.batch_norm(x, ONES, ONES),
        lambda x: F.group_norm(x, 2),
        lambda x: F.rms_norm(x, (6,)),
        lambda x: F.interpolate(x, scale_factor=1),
        lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"),
        lambda x: F.pad(x, (1, 1, 1, 1), "reflect"),
        lambda x: F.pixel_shuffle(x, 2),
        lambda x: F.channel_shuffle(x, 2),
        lambda x: F.kl_div(rl.ones(x.shape), x, reduction="none"),
        lambda x: F.binary_cross_entropy_with_logits(rl.ones(x.shape), x, reduction="none"),
    ],
)
def test_channels_stay_last(call, margin):
    check(call, channels_last(2, 8, 4, 6, margin=margin), True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.avg_pool3d(x, 2),
        lambda x: F.adaptive_avg_pool3d(x, 3),
        lambda x: F.adaptive_max_pool3d(x, 3),
        lambda x: F.fractional_max_pool3d(x, 2, 2, _random_samples=rl.zeros(2, 8, 3)),
        lambda x: F.instance_norm(x, ONES, ONES, use_input_stats=False),
        lambda x: F.interpolate(x.transpose(0, 2), scale_factor=1),
        lambda x: F.max_pool3d(x[..., 0], 2),
        lambda x: F.max_pool1d(x[..., 0, 0], 2),
        lambda x: F.logsigmoid(x),
        lambda x: F.rrelu(x, training=True),
        lambda x: F.hinge_embedding_loss(x, rl.ones(x.shape), reduction="none"),
        lambda x: F.margin_ranking_loss(x, x / 2, rl.ones(x.shape), reduction="none"),
    ],
)
def test_results_that_are_contiguous(call):
    check(call, channels_last(2, 8, 4, 4, 4), False)


@pytest.mark.parametrize("channels", [3, 8])
def test_a_pooled_sequence_can_be_transposed_back_and_viewed(channels):
    check(lambda x: F.avg_pool1d(x, 2), channels_last(2, channels, 6), True)
    check(lambda x: F.max_pool1d(x, 2), channels_last(2, channels, 6).requires_grad_(), True)


def test_a_single_volume_keeps_its_channels_last():
    check(lambda x: F.max_pool3d(x[0], 2)[None], channels_last(1, 3, 4, 4, 4), True)


def test_one_channel_or_one_tap_is_enough_to_tell_the_format():
    check(lambda x: F.conv2d(x, rl.ones(3, 1, 2, 2)), channels_last(2, 1, 4, 6), True)
    check(lambda weight: F.conv2d(rl.ones(2, 8, 4, 6), weight), channels_last(3, 8, 1, 1), True)
