"""The speed benchmark's tables. A section's docstring is its printed title."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median

from PIL import Image

from benchmarks.speed import images
from benchmarks.speed.meters import ROOT, profile_by_file
from benchmarks.speed.workload import Workload
from evaluation.protocols import score_bag_of_words
from pipeline.scoring.images import crop_bounding_box, load_stored_pixels

Rows = Iterator[Sequence[str]]
"""The headings, then the rows."""

_REPEAT_COUNT = 3
_MIN_PROFILE_FRACTION = 0.005


def measure_batch(workload: Workload) -> Rows:
    """All the images, as a whole process"""
    yield "Engine", "Seconds", "× ours", "Peak MB", "Word F"
    runs = {
        "ours": workload.run_command(workload.paths),
        "ours, paper preset": workload.run_command(workload.paths, "--preset=paper"),
    }
    for name in workload.select_peers("faster-paddle", "faster-paddle-batch", "rapidocr"):
        runs[name] = workload.run_engine(name, "cold", workload.paths)
    for name, run in runs.items():
        ratio = run.seconds / runs["ours"].seconds
        yield name, f"{run.seconds:.2f}", f"{ratio:.2f}", f"{run.megabytes:.0f}", workload.format_word_f(run)


def measure_warm(workload: Workload) -> Rows:
    """One image at a time through a loaded engine"""
    yield "Engine", "Mean ms", "Median ms", "× ours", "Word F"
    names = ("ours", *workload.select_peers("faster-paddle"))
    runs = {name: workload.run_engine(name, "warm", workload.paths) for name in names}
    for name, run in runs.items():
        mean_ms = mean(run.milliseconds)
        ratio = mean_ms / mean(runs["ours"].milliseconds)
        yield name, f"{mean_ms:.0f}", f"{median(run.milliseconds):.0f}", f"{ratio:.2f}", workload.format_word_f(run)


def measure_crops(workload: Workload) -> Rows:
    """The images' ground-truth words, cropped and read one at a time through a loaded engine"""
    yield "Engine", "Words", "Mean ms", "× ours", "Word F"
    paths: list[Path] = []
    ground_truths = []
    for sample, path in zip(workload.samples, workload.paths, strict=True):
        pixels = load_stored_pixels(path)
        for item in sample.items:
            if item.text:
                crop = Image.fromarray(crop_bounding_box(pixels, item.polygon))
                paths.append(workload.save_image(crop, f"word_{len(paths)}.jpg"))
                ground_truths.append(item.text)
    names = ("ours-read", *workload.select_peers("rapidocr-read"))
    runs = {name: workload.run_engine(name, "warm", paths) for name in names}
    for name, run in runs.items():
        mean_ms = mean(run.milliseconds)
        ratio = mean_ms / mean(runs["ours-read"].milliseconds)
        word_f = score_bag_of_words(ground_truths, run.texts)["f"]
        yield name, str(len(paths)), f"{mean_ms:.2f}", f"{ratio:.2f}", f"{word_f:.3f}"


def measure_cold(workload: Workload) -> Rows:
    """The first image alone, as a whole process (median of three)"""
    yield "Engine", "Seconds", "× ours", "Peak MB"
    paths = workload.paths[:1]
    runs = {"ours": [workload.run_command(paths) for _ in range(_REPEAT_COUNT)]}
    for name in workload.select_peers("faster-paddle", "rapidocr"):
        runs[name] = [workload.run_engine(name, "cold", paths) for _ in range(_REPEAT_COUNT)]
    seconds = {name: median(run.seconds for run in repeats) for name, repeats in runs.items()}
    for name, repeats in runs.items():
        peak = max(run.megabytes for run in repeats)
        yield name, f"{seconds[name]:.2f}", f"{seconds[name] / seconds['ours']:.2f}", f"{peak:.0f}"
    yield "ours, --help", f"{median(_time_help() for _ in range(_REPEAT_COUNT)):.2f}", "", ""


def measure_sizes(workload: Workload) -> Rows:
    """Kinds of image, each alone (2 megapixels unless stated)"""
    peers = workload.select_peers("faster-paddle")
    yield "Image", "Command, s", "Peak MB", "Warm API, ms", *(f"{name} warm, ms" for name in peers)
    inputs = {f"{size} megapixels": images.resize_image(workload.paths[0], size) for size in (0.3, 2, 48)}
    inputs["dense page"] = images.render_page(400)
    inputs["no text"] = images.render_noise(24)
    inputs["pure noise"] = images.render_noise(1)
    paths = [workload.save_image(image, f"{name}.jpg") for name, image in inputs.items()]
    warm_times = [_time_warm_runs(workload, name, paths) for name in ("ours", *peers)]
    for name, path, *milliseconds in zip(inputs, paths, *warm_times, strict=True):
        run = workload.run_command([path])
        yield name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}", *(f"{value:.0f}" for value in milliseconds)


def measure_scaling(workload: Workload) -> Rows:
    """The cost of ten times the input"""
    yield "Of", "Once", "Ten times", "Ratio"
    for name, render_image, count in (("regions", images.render_spots, 500), ("words", images.render_page, 40)):
        paths = [workload.save_image(render_image(factor * count), f"{name}_{factor}.jpg") for factor in (1, 10)]
        once, tenfold = _time_warm_runs(workload, "ours", paths)
        yield f"{count} {name}, warm ms", f"{once:.0f}", f"{tenfold:.0f}", f"{tenfold / once:.1f}"
    small = workload.run_command(workload.paths)
    large = workload.run_command(workload.paths * 10)
    for unit, once, tenfold in (
        ("seconds", small.seconds, large.seconds),
        ("peak MB", small.megabytes, large.megabytes),
    ):
        yield f"{len(workload.paths)} images, {unit}", f"{once:.1f}", f"{tenfold:.1f}", f"{tenfold / once:.1f}"


def measure_stages(workload: Workload) -> Rows:
    """An image's time by source file, on one thread"""
    from pipeline import Reader

    yield "File", "ms per image", "Fraction"
    reader = Reader(threads=1)
    paths = workload.paths
    reader.run(paths[0])
    with profile_by_file() as seconds_by_file:
        for path in paths:
            reader.run(path)
    total = sum(seconds_by_file.values())
    for name, seconds in sorted([("all", total), *seconds_by_file.items()], key=lambda entry: -entry[1]):
        if seconds >= _MIN_PROFILE_FRACTION * total:
            yield name, f"{1000 * seconds / len(paths):.1f}", f"{seconds / total:.0%}"


SECTIONS = {
    "batch": measure_batch,
    "warm": measure_warm,
    "crops": measure_crops,
    "cold": measure_cold,
    "sizes": measure_sizes,
    "scaling": measure_scaling,
    "stages": measure_stages,
}


def _time_warm_runs(workload: Workload, engine: str, paths: list[Path]) -> list[float]:
    """Return the faster of two warm runs on each image, in milliseconds."""
    milliseconds = workload.run_engine(engine, "warm", paths * 2).milliseconds
    return list(map(min, milliseconds[: len(paths)], milliseconds[len(paths) :]))


def _time_help() -> float:
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "pipeline", "--help"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start_time
