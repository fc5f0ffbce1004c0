"""An ONNX graph under construction."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import phishtree

ML_DOMAIN = "ai.onnx.ml"
# The first versions in which LabelEncoder takes float64 keys. onnxruntime has had them since 1.17.
OPSETS = {"": 18, ML_DOMAIN: 4}
IR_VERSION = 9


class Graph:
    """Values are known by name. No name that the graph makes for itself is among those `reserved` for inputs."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._reserved = set(reserved)
        self._numbers = count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: Any, width: int | None = None, description: str = "") -> str:
        self._inputs.append(_declaration(name, dtype, width, description))
        return name

    def output(self, name: str, value: str, dtype: Any, width: int | None = None) -> None:
        name = self._free(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_declaration(name, dtype, width))

    def constant(self, array: Any) -> str:
        name = self._free(f"constant_{next(self._numbers)}")
        self._constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Apply an operator, and give its result. An attribute that is an array becomes a tensor."""
        name = self._free(f"{operator}_{next(self._numbers)}")
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def finish(self, metadata: dict[str, str]) -> onnx.ModelProto:
        model = helper.make_model(
            helper.make_graph(self._nodes, "phishtree", self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(domain, version) for domain, version in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="phishtree",
            producer_version=phishtree.__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _free(self, name: str) -> str:
        while name in self._reserved:
            name += "_"
        return name


def _declaration(name: str, dtype: Any, width: int | None, description: str = "") -> onnx.ValueInfoProto:
    shape: list[str | int] = ["rows"] if width is None else ["rows", width]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape, description)
