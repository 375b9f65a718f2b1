import json

import onnx
import onnxruntime
import pytest

import recognition
from ocrbase.models import read_settings
from ocrbase.runtime import Network, create_session_options


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not a model directory"),
        ("[]", "not a model directory"),
        (json.dumps({"kind": "detector", "format": 1}), "holds a detector"),
        (json.dumps({"kind": "recognizer", "format": 99}), "upgrade"),
    ],
)
def test_a_wrong_directory_is_explained(tmp_path, content, message):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_settings(tmp_path, "recognizer")


def test_a_damaged_network_is_named(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"not a network")
    with pytest.raises(ValueError, match="model.onnx cannot be loaded"):
        Network(tmp_path)


def test_cuda_without_the_gpu_build_says_so(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(ValueError, match="onnxruntime-gpu"):
        Network(recognition.DEFAULT_MODEL_DIRECTORY, "cuda")


def test_cuda_gets_a_graph_without_int8_convolutions(tmp_path):
    operators = {}
    for device in "cpu", "cuda":
        options = create_session_options(device, 1)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
        onnxruntime.InferenceSession(recognition.DEFAULT_MODEL_DIRECTORY / "model.onnx", options)
        operators[device] = {node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node}
    assert "QLinearConv" in operators["cpu"] - operators["cuda"]
