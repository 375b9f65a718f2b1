"""Pairs saved results with samples by file name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from evaluation.datasets import Sample
from evaluation.datasets.discovery import get_image_stem, is_image, normalize_name
from evaluation.predictions.prediction import Prediction


def pair_results(
    samples: Sequence[Sample], results: Iterable[tuple[str, Prediction]]
) -> tuple[dict[str, Prediction], list[str]]:
    """Return the predictions by sample name, and the names of the results that match no sample.

    A result matches when its path ends with the sample's name, or the name ends with its path. Letter case, Unicode
    normalization, the file's suffix and a competition's `res_` prefix are ignored.
    """
    names_by_parts = {tuple(normalize_name(sample.name).split("/")): sample.name for sample in samples}
    names_by_tail: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for parts, name in names_by_parts.items():
        for start in range(len(parts)):
            names_by_tail[parts[start:]].append(name)

    def find_samples(parts: tuple[str, ...]) -> list[str]:
        tails = (parts[start:] for start in range(len(parts)))
        return [names_by_parts[tail] for tail in tails if tail in names_by_parts][:1] or names_by_tail.get(parts, [])

    predictions: dict[str, Prediction] = {}
    unmatched = []
    for result_name, prediction in results:
        path = PurePosixPath(normalize_name(result_name).replace("\\", "/"))
        stems = (path.stem if is_image(path) else path.name, get_image_stem(path))
        matches = next(filter(None, (find_samples((*path.parent.parts, stem)) for stem in stems)), [])
        if not matches:
            unmatched.append(result_name)
        elif len(matches) > 1:
            raise ValueError(
                f"the result for {result_name} matches both {matches[0]} and {matches[1]}; include its directory"
            )
        elif predictions.setdefault(matches[0], prediction) is not prediction:
            raise ValueError(f"there are two results for {matches[0]}; the second is {result_name}")
    return predictions, unmatched
