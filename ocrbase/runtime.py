"""ONNX Runtime sessions, and the cores that they may use. Importing this module loads neither NumPy nor the runtime."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ocrbase.models import NETWORK

if TYPE_CHECKING:
    import numpy as np

_PROVIDERS: dict[str, tuple[str, dict[str, str]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # By default cuDNN benchmarks every algorithm for each new input size.
    "cuda": ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
}


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def create_session_options(device: str, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Input sizes change with every call, and idle threads must leave their cores to the other stages.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if device == "cuda":  # The CUDA provider has no int8 convolution, so the weights are dequantized once, on load.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    return options


def check_device(device: str) -> None:
    """Raise ValueError unless ONNX Runtime has a provider for `device`."""
    import onnxruntime

    if device not in _PROVIDERS:
        raise ValueError(f"unknown device {device!r}: choose cpu or cuda")
    if _PROVIDERS[device][0] not in onnxruntime.get_available_providers():
        raise ValueError("device cuda needs ONNX Runtime's GPU build: replace onnxruntime with onnxruntime-gpu")


class Network:
    """An ONNX network of a model directory, with one input and one output. Threads may share it."""

    def __init__(self, directory: Path, device: str = "cpu", threads: int = 1, file_name: str = NETWORK) -> None:
        import onnxruntime

        check_device(device)
        provider = _PROVIDERS[device]
        options = create_session_options(device, threads)
        try:
            self._session = onnxruntime.InferenceSession(directory / file_name, options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise ValueError(f"{directory / file_name} cannot be loaded: {error}") from error
        if provider[0] not in self._session.get_providers():
            raise ValueError("ONNX Runtime could not start CUDA: check the GPU's driver and CUDA libraries")

    def __call__(self, batch: "np.ndarray") -> "np.ndarray":
        return self._session.run(None, {"input": batch})[0]
