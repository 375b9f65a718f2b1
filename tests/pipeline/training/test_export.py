import numpy as np
import pytest
import torch

from detection.guided.network import PriorNetwork
from ocrbase.color import standardize_crops
from ocrbase.models import read_settings
from ocrbase.runtime import Network
from pipeline.training.export import export, load_weights, replace_atomically
from pipeline.training.recognizer.model import build_model, export_model, list_networks
from recognition import DEFAULT_MODEL_DIRECTORY
from recognition.crnn import CRNN
from recognition.inputs import InputShape
from tests.rendering import render_crop


@pytest.mark.parametrize(
    ("build", "shapes", "free"),
    [
        (lambda: CRNN(20, 1), [(1, 1, 32, 64), (1, 1, 32, 24), (3, 1, 32, 100), (1, 1, 32, 804)], [0, 3]),
        (PriorNetwork, [(1, 3, 64, 64), (1, 3, 32, 160), (2, 3, 96, 32)], [0, 2, 3]),
    ],
)
def test_the_export_agrees_with_torch_at_several_sizes(tmp_path, build, shapes, free):
    torch.manual_seed(0)
    model = build().eval()
    export(model, torch.zeros(shapes[0]), free, tmp_path, {})
    for batch in map(torch.randn, shapes):
        assert Network(tmp_path)(batch.numpy()) == pytest.approx(model(batch).detach().numpy(), abs=1e-4)


def test_eight_bits_keep_the_shipped_readings(tmp_path):
    settings = read_settings(DEFAULT_MODEL_DIRECTORY, "recognizer")
    model = build_model(settings).eval()
    load_weights(model, DEFAULT_MODEL_DIRECTORY)
    texts = ("Harbour", "7:30", "Mind the gap")
    inputs = [standardize_crops(InputShape().resize_crop(render_crop(text)[..., 0])[None]) for text in texts]
    export_model(model, settings, tmp_path, inputs)
    network = list_networks(model)[0]
    assert (tmp_path / "model.onnx").stat().st_size < 2_700_000
    for batch in inputs:
        expected = network(torch.from_numpy(batch)).detach().exp().numpy()
        assert abs(np.exp(Network(tmp_path)(batch)) - expected).sum(axis=2).mean() < 0.03


def test_new_characters_extend_the_output_layer(tmp_path):
    old, new = CRNN(10), CRNN(14)
    export(old, torch.zeros(1, 1, 32, 64), [0, 3], tmp_path, {})
    load_weights(new, tmp_path)
    assert torch.allclose(new.output.weight[:10], old.output.weight, atol=1e-3)
    assert torch.allclose(new.sequence.weight_hh_l0, old.sequence.weight_hh_l0, atol=1e-3)


def test_a_deepened_network_starts_with_the_same_readings(tmp_path):
    export(old := CRNN(10).eval(), torch.zeros(1, 1, 32, 64), [0, 3], tmp_path, {})
    load_weights(new := CRNN(10, 2).eval(), tmp_path)
    batch = torch.randn(2, 1, 32, 80, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(new(batch), old(batch), atol=1e-3)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "checkpoint.pt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replace_atomically(tmp_path / "checkpoint.pt") as path:
        path.write_text("ha")
        raise KeyboardInterrupt
    assert (tmp_path / "checkpoint.pt").read_text() == "old"
