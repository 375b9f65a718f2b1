"""Turns an ONNX network's convolutions into 8-bit ones, which run about one and a half times as fast."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

_MIN_HALVED_SIZE = 10_000
_MIN_QUANTIZED_MATRIX_SIZE = 500_000  # an output layer for thousands of classes, which costs as much as the rest


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, inputs: Sequence[np.ndarray]) -> None:
        self._feeds = ({"input": batch} for batch in inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantize(path: Path, calibration_inputs: Sequence[np.ndarray]) -> None:
    """Rewrite the file. What follows the last convolution's activation stays as it is, except for a large matrix."""
    model = onnx.load(path, format="protobuf")
    quantization.quant_utils.add_pre_process_metadata(model)  # The export has already folded the batch norms.
    large = {tensor.name for tensor in model.graph.initializer if math.prod(tensor.dims) >= _MIN_QUANTIZED_MATRIX_SIZE}
    if names := [node.name for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in large]:
        quantization.quantize_dynamic(
            model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=names
        )
        model = onnx.load(path, format="protobuf")
    nodes = model.graph.node
    last = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    end = next(index for index in range(last, len(nodes)) if nodes[index].op_type == "Relu")
    quantization.quantize_static(
        model,
        path,
        _Inputs(calibration_inputs),
        nodes_to_quantize=[node.name for node in nodes[: end + 1]],
        per_channel=True,
        reduce_range=True,  # With 7-bit weights, processors without VNNI do not overflow.
        activation_type=quantization.QuantType.QUInt8,
    )


def halve_matrices(path: Path) -> None:
    """Rewrite the file with its large float32 tensors in float16. ONNX Runtime widens them once, on load."""
    model = onnx.load(path, format="protobuf")
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _MIN_HALVED_SIZE:
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}_half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path, format="protobuf")
