import numpy as np
import torch

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.maps import HEIGHT, build_network_input
from detection.guided.network import PriorNetwork
from pipeline.training import precision
from pipeline.training.export import load_weights
from tests.rendering import render_image


def test_bfloat16_gives_about_the_maps_and_gradients_of_float32(monkeypatch):
    model, maps, gradients = PriorNetwork().eval(), [], []
    load_weights(model, DEFAULT_MODEL_DIRECTORY)
    images = build_network_input(np.asarray(render_image((128, 64), ("Mill", 64, 32, 30)))[None])
    for native in False, True:
        monkeypatch.setattr(precision, "_NATIVE", native)
        maps.append(precision.forward(model, torch.from_numpy(images))[:, :HEIGHT].sigmoid())
        gradients += torch.autograd.grad(maps[-1].sum(), model.top[0].weight)
    assert maps[1].dtype == torch.float32 and maps[0].max() > 0.9
    assert 0 < (maps[0] - maps[1]).abs().mean() < 0.01
    assert torch.cosine_similarity(*(gradient.ravel() for gradient in gradients), dim=0) > 0.9
