"""A model as an ONNX graph that takes the raw columns. Importing this needs the `onnx` extra."""

from importlib.util import find_spec

from phishtree.runtime.errors import InputError

if find_spec("onnx") is None:
    raise InputError('the ONNX export needs the onnx package: pip install "onnx>=1.17"')

from phishtree.render.onnx.outputs import to_onnx

__all__ = ["to_onnx"]
