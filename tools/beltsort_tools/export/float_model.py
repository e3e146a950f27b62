"""The float backbone: the reference for the int8 one, and the source of its ranges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from beltsort_tools.export.densenet import INPUT, MEAN_RGB, SPREAD_RGB, TAPS, Concat, Conv, MaxPool, Step
from beltsort_tools.export.graph import Graph


def float_backbone(steps: Sequence[Step], outputs: Sequence[str] = ("embedding",)) -> bytes:
    graph = Graph()
    centred = graph.add("Sub", graph.add("Cast", "pictures", to=TensorProto.FLOAT), MEAN_RGB[::-1].copy())
    graph.add("Transpose", graph.add("Div", centred, SPREAD_RGB[::-1].copy()), perm=[0, 3, 1, 2], name=INPUT)
    for step in steps:
        if not isinstance(step, Conv):
            add_weightless(graph, step)
        elif step.relu:
            graph.add("Relu", _add_conv(graph, step), name=step.name)
        else:
            _add_conv(graph, step, step.name)
    means = [graph.add("Flatten", graph.add("GlobalAveragePool", tap)) for tap in TAPS]
    graph.add("Concat", *means, axis=1, name="embedding")
    return serialise_backbone(graph, outputs)


def serialise_backbone(graph: Graph, outputs: Sequence[str] = ("embedding",)) -> bytes:
    return graph.serialise({"pictures": ["count", "rows", "columns", 3]}, outputs, TensorProto.UINT8)


def add_weightless(graph: Graph, step: Concat | MaxPool) -> None:
    if isinstance(step, Concat):
        graph.add("Concat", *step.sources, axis=1, name=step.name)
    else:
        graph.add("MaxPool", step.source, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, name=step.name)


def conv_attributes(step: Conv) -> dict[str, Any]:
    return {
        "kernel_shape": step.weight.shape[2:],
        "strides": [step.stride] * 2,
        "pads": [step.pad] * 4,
        "group": len(step.weight) if step.depthwise else 1,
    }


def _add_conv(graph: Graph, step: Conv, name: str = "") -> str:
    weight, bias = step.weight.astype(np.float32), step.bias.astype(np.float32)
    return graph.add("Conv", step.source, weight, bias, name=name, **conv_attributes(step))
