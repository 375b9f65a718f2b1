"""An optimizer that learns much from few samples: orthogonalized momentum (Muon) for matrices, AdamW for the rest."""

from itertools import chain

import torch
from torch import nn

_OUTPUT_NAMES = ("output.weight", "output.change")


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            rate = group["lr"]
            for parameter in parameters:
                if parameter not in self.state:
                    self.state[parameter]["momentum"] = torch.zeros_like(parameter)
            gradients = [parameter.grad for parameter in parameters]
            momenta = [self.state[parameter]["momentum"] for parameter in parameters]
            torch._foreach_lerp_(momenta, gradients, 0.07)
            matrices = [ahead.flatten(1) for ahead in torch._foreach_lerp(gradients, momenta, 0.93)]
            # A GPU gains more from one large product than it loses to padding.
            stacks = [matrices] if parameters[0].is_cuda else [[matrix] for matrix in matrices]
            torch._foreach_mul_(parameters, 1 - rate * group["weight_decay"])
            for parameter, update in zip(parameters, chain(*map(orthogonalize, stacks)), strict=True):
                # This scale gives the update the size of AdamW's, so that one learning rate serves both.
                parameter.sub_(update.reshape(parameter.shape), alpha=rate * 0.2 * max(update.shape) ** 0.5)


def orthogonalize(matrices: list[torch.Tensor]) -> list[torch.Tensor]:
    """Push all singular values towards 1 by a Newton-Schulz iteration, in float32: CPUs are slow at bfloat16."""
    shapes = [matrix.shape for matrix in matrices]
    x = matrices[0].new_zeros(len(shapes), max(map(min, shapes)), max(map(max, shapes)))

    def get_views() -> list[torch.Tensor]:
        return [x[i, :n, :m] if n <= m else x[i, :m, :n].T for i, (n, m) in enumerate(shapes)]

    torch._foreach_copy_(get_views(), matrices)
    x /= x.norm(dim=(1, 2), keepdim=True) + 1e-12
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return get_views()


def create_optimizers(model: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices; AdamW for vectors, thin filters and output layers."""
    hidden: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        is_matrix = parameter.dim() > 1 and parameter.shape[1] > 8 and not name.endswith(_OUTPUT_NAMES)
        (hidden if is_matrix else rest).append(parameter)
    return [Muon(hidden, rate, 0.05), torch.optim.AdamW(rest, rate, (0.9, 0.98), weight_decay=0.0, fused=True)]
