import pytest
import torch

from pipeline.training.recognizer.loss import compute_ctc


@pytest.mark.parametrize("seed", range(5))
def test_ctc_over_the_needed_classes_equals_ctc_over_all(seed):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(7, 6, 300, generator=generator, dtype=torch.float64, requires_grad=True)
    lengths = torch.tensor([0, 1, 2, 3, 5, 9])  # The last label does not fit in the frames.
    labels = torch.randint(1, 300, (6, 9), generator=generator) * (torch.arange(9) < lengths[:, None])
    losses = compute_ctc(logits.log_softmax(2), labels, torch.zeros(6, 300, dtype=torch.bool))
    expected = torch.nn.functional.ctc_loss(
        logits.log_softmax(2), labels, torch.full((6,), 7), lengths, reduction="none", zero_infinity=True
    )
    torch.testing.assert_close(losses, expected)
    torch.testing.assert_close(*(torch.autograd.grad(values.sum(), logits)[0] for values in (losses, expected)))


def test_an_ignored_class_counts_as_a_blank():
    log_probs = (30.0 * torch.nn.functional.one_hot(torch.tensor([[3, 3], [5, 5], [0, 0]]), 8)).log_softmax(2)
    ignored = torch.zeros(2, 8, dtype=torch.bool)
    ignored[0, 5] = True
    ignored_loss, counted_loss = compute_ctc(log_probs, torch.tensor([[3], [3]]), ignored)
    assert ignored_loss < 0.01 and counted_loss > 20
