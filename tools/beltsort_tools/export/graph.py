"""Builds an ONNX graph node by node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from beltsort.arrays import Array

_OPSET = 17
_IR_VERSION = 8


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array | np.generic, name: str = "", **attributes: Any) -> str:
        """Append a node and return its output's name. Arrays among the inputs become constants."""
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        name = name or f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def linear(self, source: str, weight: Array, bias: Array, name: str = "") -> str:
        return self.add("Gemm", source, weight.astype(np.float32), bias.astype(np.float32), name=name)

    def serialise(
        self,
        inputs: Mapping[str, Sequence[int | str]],
        outputs: Sequence[str],
        input_type: int = TensorProto.FLOAT,
    ) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "beltsort",
            [helper.make_tensor_value_info(name, input_type, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
        )
        return bytes(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
