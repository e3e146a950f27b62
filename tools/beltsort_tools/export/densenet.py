"""DenseNet-121 as a flat list of steps, with every batch norm folded into a convolution."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from beltsort.arrays import Array

IMAGENET_MODEL = "timm/densenet121.ra_in1k"
BLOCK_LAYERS = (6, 12, 24, 16)
GROWTH = 32
MEAN_RGB = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD_RGB = np.array([0.229, 0.224, 0.225], np.float32) * 255
INPUT = "normalised"
TAPS = ("features.transition2.norm", "features.transition3.norm", "features.norm5")
"""The embedding is these tensors' channel means. The earlier two keep texture that the last one forgets."""
EMBEDDING_SIZE = 512 + 1024 + 1024

Weights: TypeAlias = Mapping[str, Array]
"""Named as in timm and torchvision."""


@dataclass(frozen=True)
class Conv:
    name: str
    source: str
    weight: Array
    bias: Array
    relu: bool = False
    stride: int = 1
    pad: int = 0
    depthwise: bool = False


@dataclass(frozen=True)
class Concat:
    name: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class MaxPool:
    name: str
    source: str


Step: TypeAlias = Conv | Concat | MaxPool


def imagenet_weights() -> Weights:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    return load_file(hf_hub_download(IMAGENET_MODEL, "model.safetensors"))


def untrained_weights() -> Weights:
    """Random weights of the right shapes."""
    random = np.random.default_rng(0)
    weights: dict[str, Array] = {}

    def add(norm: str, channels: int, conv: str = "", shape: tuple[int, ...] = ()) -> None:
        ones = np.ones(channels, np.float32)
        values: dict[str, Array] = {
            "weight": ones,
            "running_var": ones,
            "bias": ones / 10,
            "running_mean": ones * 0,
        }
        weights.update({f"features.{norm}.{name}": value for name, value in values.items()})
        if conv:
            weights[f"features.{conv}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    add("norm0", channels := 64, "conv0", (64, 3, 7, 7))
    for block, layer_count in enumerate(BLOCK_LAYERS, 1):
        for layer in (f"denseblock{block}.denselayer{index + 1}" for index in range(layer_count)):
            add(f"{layer}.norm1", channels, f"{layer}.conv1", (4 * GROWTH, channels, 1, 1))
            add(f"{layer}.norm2", 4 * GROWTH, f"{layer}.conv2", (GROWTH, 4 * GROWTH, 3, 3))
            channels += GROWTH
        if block < len(BLOCK_LAYERS):
            add(
                f"transition{block}.norm",
                channels,
                f"transition{block}.conv",
                (channels // 2, channels, 1, 1),
            )
            channels //= 2
    add("norm5", channels)
    return weights


def densenet_steps(weights: Weights) -> list[Step]:
    """The steps from normalised blue, green and red planes to the last of TAPS."""
    steps: list[Step] = []

    def add(step: Step) -> str:
        steps.append(step)
        return step.name

    def affine(norm: str) -> tuple[Array, Array]:
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return gain.reshape(-1, 1, 1, 1), weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]

    def norm_relu(norm: str, source: str) -> str:
        return add(Conv(norm, source, *affine(norm), relu=True, depthwise=True))

    def plain(conv: str, source: str, pad: int = 0) -> str:
        weight = weights[f"{conv}.weight"]
        return add(Conv(conv, source, weight, np.zeros(len(weight), np.float32), pad=pad))

    gain, bias = affine("features.norm0")
    stem = weights["features.conv0.weight"][:, ::-1] * gain
    features = add(MaxPool("pool0", add(Conv("stem", INPUT, stem, bias, relu=True, stride=2, pad=3))))
    for block, layer_count in enumerate(BLOCK_LAYERS, 1):
        for index in range(1, layer_count + 1):
            layer = f"features.denseblock{block}.denselayer{index}"
            gain, bias = affine(f"{layer}.norm2")
            weight = weights[f"{layer}.conv1.weight"] * gain
            narrow = add(
                Conv(f"{layer}.conv1", norm_relu(f"{layer}.norm1", features), weight, bias, relu=True)
            )
            features = add(Concat(layer, (features, plain(f"{layer}.conv2", narrow, pad=1))))
        if block < len(BLOCK_LAYERS):
            # Averaging first gives the same result as the original order with a quarter of the work.
            transition = f"features.transition{block}"
            channels = len(weights[f"{transition}.norm.bias"])
            quarter, zeros = np.full((channels, 1, 2, 2), 0.25, np.float32), np.zeros(channels, np.float32)
            active = norm_relu(f"{transition}.norm", features)
            pooled = add(Conv(f"{transition}.pool", active, quarter, zeros, stride=2, depthwise=True))
            features = plain(f"{transition}.conv", pooled)
    norm_relu("features.norm5", features)
    return steps
