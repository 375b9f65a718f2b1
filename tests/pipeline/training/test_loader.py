import threading
from itertools import islice

import numpy as np
import pytest
import torch

from pipeline.training.loader import load_in_parallel, replay_batches


def generate_numbers(rng):
    while True:
        yield (np.array([rng.random()]),)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_draw_different_batches():
    assert len({batch[0].item() for batch in islice(load_in_parallel(generate_numbers, 0, 2), 40)}) == 40


def test_while_no_batch_is_ready_the_latest_are_shown_again_jittered():
    release = threading.Event()

    def generate_slowly():
        yield from ((torch.tensor(number),) for number in (1, 2, 3))
        release.wait()
        yield (torch.tensor(4),)

    shown = (
        batch[0].item() for batch in replay_batches(generate_slowly(), lambda number: (-number,), "cpu", memory=16)
    )
    try:
        assert list(islice((number for number in shown if number > 0), 3)) == [1, 2, 3]
        assert set(islice(shown, 50)) == {-2, -3}
    finally:
        release.set()
    assert 4 in shown


def test_a_failure_in_drawing_reaches_the_trainer():
    def generate_then_fail():
        yield (torch.zeros(1),)
        raise ValueError("no fonts")

    with pytest.raises(ValueError, match="no fonts"):
        all(replay_batches(generate_then_fail(), lambda *batch: batch, "cpu", memory=1))
