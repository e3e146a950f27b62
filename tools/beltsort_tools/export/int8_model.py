"""The int8 backbone.

ONNX gives a tensor one scale, and a dense block's channels differ in range by orders of magnitude, which
ruins an ordinary quantiser. Here each channel has its own step and offset. Both are folded into the
convolutions that write and read it, so the graph itself sees only bytes with a scale of 1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.graders.subject import BACKDROP_LEVEL
from beltsort_tools.export.activity import ChannelStatistics, measure_activity
from beltsort_tools.export.densenet import INPUT, MEAN_RGB, SPREAD_RGB, TAPS, Concat, Conv, Step
from beltsort_tools.export.float_model import add_weightless, conv_attributes, serialise_backbone
from beltsort_tools.export.graph import Graph

MAX_WEIGHT = 64
"""x86 without VNNI adds two byte products in 16 bits: 2 x 255 x 64 is the most that cannot saturate."""
RANGE_PICTURES = 250
_HEADROOM = 1.1
_ONE, _ZERO = np.float32(1), np.uint8(0)


@dataclass(frozen=True)
class _Coding:
    """value = offset + step x (byte - zero_point), per channel. `mean` is the value's average."""

    step: Array
    offset: Array
    mean: Array
    zero_point: int = 0


def int8_backbone(steps: Sequence[Step], looks: Iterable[Picture]) -> bytes:
    """Quantise with the channel ranges that these network inputs reach."""
    channels, covariances = measure_activity(steps, looks)
    codings = {name: _coding(each) for name, each in channels.items()}
    codings[INPUT] = _Coding(
        1 / SPREAD_RGB[::-1],
        (BACKDROP_LEVEL - MEAN_RGB[::-1]) / SPREAD_RGB[::-1],
        np.zeros(3),
        BACKDROP_LEVEL,
    )
    graph = Graph()
    graph.add("Transpose", "pictures", perm=[0, 3, 1, 2], name=INPUT)
    for step in steps:
        if isinstance(step, Conv):
            _add_conv(graph, step, codings[step.source], codings[step.name], covariances.get(step.name))
            continue
        add_weightless(graph, step)
        parts = [codings[name] for name in (step.sources if isinstance(step, Concat) else [step.source])]
        fields = zip(*((part.step, part.offset, part.mean) for part in parts), strict=True)
        step_sizes, offsets, means = map(np.concatenate, fields)
        codings[step.name] = _Coding(step_sizes, offsets, means)
    pooled = [
        graph.add("ReduceMean", graph.add("DequantizeLinear", tap, _ONE, _ZERO), axes=[2, 3], keepdims=0)
        for tap in TAPS
    ]
    tap_steps = np.concatenate([codings[tap].step for tap in TAPS]).astype(np.float32)
    graph.add("Mul", graph.add("Concat", *pooled, axis=1), tap_steps, name="embedding")
    return serialise_backbone(graph)


def _coding(channels: ChannelStatistics) -> _Coding:
    spans = (channels.highs - channels.lows) * _HEADROOM
    # A channel that stayed quiet here may wake on other pictures.
    spans = np.maximum(spans, 0.05 * np.median(spans[spans > 0]))
    return _Coding(spans / 255, channels.lows * _HEADROOM, channels.means)


def _round_together(weight: Array, covariance: Array) -> Array:
    """Round one input's weights at a time, and let the inputs that vary with it take up the error."""
    order = np.argsort(-np.diag(covariance))
    covariance = covariance[np.ix_(order, order)] + np.eye(len(order)) * 1e-3 * np.diag(covariance).mean()
    carry = np.linalg.cholesky(np.linalg.inv(covariance)).T
    wanted = weight.reshape(len(weight), -1).T[order]
    errors, rounded = np.zeros_like(wanted), np.zeros_like(wanted)
    for index, place in enumerate(order):
        value = wanted[index] - carry[:index, index] @ errors[:index]
        rounded[place] = np.clip(np.rint(value), -MAX_WEIGHT, MAX_WEIGHT)
        errors[index] = (value - rounded[place]) / carry[index, index]
    return rounded.T.reshape(weight.shape)


def _add_conv(graph: Graph, step: Conv, source: _Coding, target: _Coding, covariance: Array | None) -> None:
    """Saturating at byte 0 is the ReLU, because a rectified channel's offset is 0."""

    def per_input(values: Array) -> Array:
        return values.reshape((-1, 1, 1, 1) if step.depthwise else (1, -1, 1, 1))

    def total(values: Array) -> Array:
        return np.asarray(values.sum(axis=(1, 2, 3)))

    exact = step.weight * per_input(source.step) / target.step.reshape(-1, 1, 1, 1)
    bias = (step.bias + total(step.weight * per_input(source.offset)) - target.offset) / target.step
    scale = np.maximum(np.abs(exact).max(axis=(1, 2, 3)) / MAX_WEIGHT, np.maximum(np.abs(bias) / 2**24, 1e-7))
    weight = exact / scale.reshape(-1, 1, 1, 1)
    if covariance is None:
        weight = np.rint(weight)
    else:
        input_steps = np.repeat(source.step, len(covariance) // len(source.step))
        weight = _round_together(weight, covariance / np.outer(input_steps, input_steps))
    # The bias takes up what rounding the weights adds on average.
    rounding = weight * scale.reshape(-1, 1, 1, 1) - exact
    bias -= total(rounding * per_input((source.mean - source.offset) / source.step))
    graph.add(
        "QLinearConv",
        step.source, _ONE, np.uint8(source.zero_point),
        weight.astype(np.int8), scale.astype(np.float32), np.int8(0),
        _ONE, _ZERO,
        np.rint(bias / scale).astype(np.int32),
        name=step.name,
        **conv_attributes(step),
    )  # fmt: skip
