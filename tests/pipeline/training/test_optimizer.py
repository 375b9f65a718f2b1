import pytest
import torch

from pipeline.training.optimizer import orthogonalize


def test_matrices_are_orthogonalized_alike_alone_and_together():
    torch.manual_seed(0)
    matrices = [torch.randn(shape) * scale for shape, scale in [((12, 40), 1), ((50, 20), 1e-4), ((9, 30), 100)]]
    for matrix, together in zip(matrices, orthogonalize(matrices), strict=True):
        assert together.shape == matrix.shape and torch.allclose(together, orthogonalize([matrix])[0], atol=1e-4)
        assert torch.linalg.svdvals(together).tolist() == pytest.approx([1] * min(matrix.shape), abs=0.35)
