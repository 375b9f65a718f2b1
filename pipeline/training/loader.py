"""Gets batches to the device. A GPU learns faster than processors can draw, so it also sees recent batches again."""

import multiprocessing
import random
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

Batch = tuple[torch.Tensor, ...]
Source = Callable[[random.Random], Iterator[tuple[np.ndarray, ...]]]  # an endless stream of batches
_REPLAY_MEMORY_FRACTION = 0.15  # the fraction of a GPU's memory that holds recent batches


def create_loader(source: Source, jitter: Callable[..., Batch], seed: int, device: str) -> Iterator[Batch]:
    """`jitter` alters a batch that is shown again."""
    if device == "cpu":
        return iter(_Stream(source, seed))
    workers = torch.get_num_threads() if "fork" in multiprocessing.get_all_start_methods() else 0
    memory = _REPLAY_MEMORY_FRACTION * torch.cuda.get_device_properties(device).total_memory
    return replay_batches(load_in_parallel(source, seed, workers), jitter, device, memory)


class _Stream(IterableDataset[Batch]):
    def __init__(self, source: Source, seed: int) -> None:
        self._source = source
        self._seed = seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = random.Random(f"{self._seed} {worker.id}" if worker else self._seed)
        return (tuple(map(torch.from_numpy, arrays)) for arrays in self._source(rng))


def load_in_parallel(source: Source, seed: int, workers: int) -> Iterator[Batch]:
    """Forked processes share the images and fonts without copying them. Each draws its own batches."""
    loader = DataLoader(
        _Stream(source, seed),
        batch_size=None,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        pin_memory=torch.cuda.is_available(),
        in_order=False,
    )
    return iter(loader)


def replay_batches(
    batches: Iterator[Batch], jitter: Callable[..., Batch], device: str, memory: float
) -> Iterator[Batch]:
    """Each batch as soon as it is ready, and meanwhile jittered ones from those that fit in `memory` bytes."""

    def fetch_batch() -> Batch:
        return tuple(tensor.to(device, non_blocking=True) for tensor in next(batches))

    batch = fetch_batch()
    rng = random.Random(0)
    recent = deque([batch], max(int(memory / sum(tensor.nbytes for tensor in batch)), 1))
    with ThreadPoolExecutor(1) as thread:
        while True:
            future = thread.submit(fetch_batch)
            yield batch
            while not future.done():
                yield jitter(*rng.choice(recent))
            recent.append(batch := future.result())
