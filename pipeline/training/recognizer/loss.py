"""The CTC loss of the recognizer's networks."""

import string
from typing import Any

import torch
from torch import Tensor, nn

from pipeline.training.precision import forward
from pipeline.training.recognizer.model import list_networks
from recognition.charset import Charset
from recognition.routing import list_members


class RecognizerLoss:
    """An expert learns from the crops with a character of its own, and the other networks from every crop.

    Given `only_index`, that network alone learns, from every crop.
    """

    def __init__(self, model: nn.Module, settings: dict[str, Any], device: str, only_index: int | None = None) -> None:
        symbols = Charset.from_settings(settings).symbols
        self._is_punctuation = torch.tensor([symbol in string.punctuation for symbol in symbols], device=device)
        members = list_members(settings)
        self._general_classes = torch.from_numpy(members[0].classes).to(device)
        self._learners = [
            (network, torch.from_numpy(member.classes).to(device), only_index is None and bool(member.scripts))
            for index, (network, member) in enumerate(zip(list_networks(model), members, strict=True))
            if only_index in (None, index)
        ]

    def __call__(self, crops: Tensor, labels: Tensor, omits_punctuation: Tensor) -> Tensor:
        """Return each crop's negative log-likelihood (n,), summed over the networks that learn from it."""
        losses = crops.new_zeros(len(crops))
        is_routed = ~torch.isin(labels, self._general_classes)
        for network, classes, is_selective in self._learners:
            is_known = torch.isin(labels, classes)
            rows = ((is_known & is_routed).any(1) | (not is_selective)).nonzero()[:, 0]
            if not len(rows):
                continue
            targets = torch.searchsorted(classes, labels).masked_fill(~is_known, Charset.UNKNOWN_CLASS)
            targets = _merge_unknown_runs(targets[rows])
            ignored = omits_punctuation[rows, None] & self._is_punctuation[classes]
            losses = losses.index_add(0, rows, compute_ctc(forward(network, crops[rows]), targets, ignored))
        return losses


def compute_ctc(log_probs: Tensor, labels: Tensor, ignored: Tensor) -> Tensor:
    """Return negative log-likelihoods (n,), computed over only those classes that the batch needs.

    Args:
        log_probs: (frame_count, n, class_count).
        labels: int (n, length), padded with blanks. A label that does not fit in the frames has a loss of 0.
        ignored: bool (n, class_count), the classes that count as blanks.
    """
    is_needed = ignored.any(0).index_fill(0, nn.functional.pad(labels.flatten(), (1, 0)), True)
    classes = is_needed.nonzero()[:, 0]
    log_probs = _ignore_classes(log_probs.index_select(2, classes), ignored[:, classes])
    frame_counts = torch.full((len(labels),), len(log_probs))
    targets = torch.searchsorted(classes, labels)
    lengths = labels.count_nonzero(1)
    losses = nn.functional.ctc_loss(log_probs, targets, frame_counts, lengths, reduction="none", zero_infinity=True)
    # torch adds the probabilities to the gradient, which cancels in the softmax only if every class is present.
    totals = log_probs.exp().sum((0, 2))
    return losses - (totals - totals.detach()) * (losses != 0)


def _merge_unknown_runs(labels: Tensor) -> Tensor:
    """Leave one UNKNOWN for each run of them, and move the padding to the end."""
    is_unknown = labels == Charset.UNKNOWN_CLASS
    labels = labels.masked_fill(is_unknown & nn.functional.pad(is_unknown[:, :-1], (1, 0)), Charset.BLANK)
    return labels.gather(1, (labels == Charset.BLANK).byte().argsort(dim=1, stable=True))


def _ignore_classes(log_probs: Tensor, ignored: Tensor) -> Tensor:
    """Count each crop's `ignored` classes as blanks, so that reading a mark which its label omits is no error."""
    merged = ignored.clone()
    merged[:, Charset.BLANK] = True
    blank = log_probs.masked_fill(~merged, -100).logsumexp(2, keepdim=True)
    return torch.cat([blank, log_probs[..., 1:].masked_fill(ignored[:, 1:], -100)], 2)
