"""Measures video tracking on clips made by panning, zooming and blurring a data set's images.

python -m benchmarks.video ROOT [--limit N] [--minutes N] [--only accuracy|speed|memory]
"""

import argparse
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import shapely

from benchmarks.common import exit_on_error
from benchmarks.sampling import select_samples
from benchmarks.speed.meters import measure_command
from evaluation.datasets import Item, Sample, load
from evaluation.protocols.text import is_folded_match
from pipeline.input.video import DEFAULT_FPS
from pipeline.reader import Reader
from pipeline.result import Line, Quad, Result, Track
from pipeline.scoring.images import load_stored_pixels
from pipeline.tracking import track_video

_CLIP_SECONDS = 4
_MAX_BLUR = 1 / 200  # the largest standard deviation, relative to the frame's height
_MAX_WORD_GAP = 1.5  # between the words of a true line, in text heights
_MIN_OVERLAP = 0.5
_SLIDE_SECONDS = 15


@dataclass(frozen=True)
class Clip:
    """A seeded camera path over one image."""

    sample: Sample
    seed: int
    size: tuple[int, int]
    image_size: tuple[int, int]

    def get_transform(self, time: float) -> np.ndarray:
        """Return float64 (2, 3): the map from the image to the frame at `time`."""
        rng = np.random.default_rng(self.seed)
        start, end = rng.uniform((-0.15, -0.1, -4, 0.7), (0.15, 0.1, 4, 1.2), (2, 4))
        x, y, degrees, zoom = start + (end - start) * time / _CLIP_SECONDS
        center = np.divide(self.image_size, 2)
        transform = cv2.getRotationMatrix2D(tuple(center), degrees, zoom * min(np.divide(self.size, self.image_size)))
        transform[:, 2] += np.multiply(self.size, (0.5 + x, 0.5 + y)) - center
        return transform

    def render_frames(self, frame_rate: int) -> Iterator[np.ndarray]:
        """Yield uint8 (height, width, 3) frames, whose focus drifts in and out."""
        assert self.sample.image
        pixels = load_stored_pixels(self.sample.image)
        shrink = min(1.2 * min(np.divide(self.size, self.image_size)), 1)
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        for time in np.arange(_CLIP_SECONDS * frame_rate) / frame_rate:
            frame = cv2.warpAffine(pixels, self.get_transform(time) / (shrink, shrink, 1), self.size)
            sigma = 0.3 + _MAX_BLUR * self.size[1] * math.sin(2 * time + self.seed) ** 2
            yield cv2.GaussianBlur(frame, (0, 0), sigma)

    def project_quad(self, quad: Quad, time: float) -> shapely.Geometry:
        """Return the area of the image that `quad` shows at `time`."""
        inverse = cv2.invertAffineTransform(self.get_transform(time))
        return shapely.multipoints(np.array(quad) @ inverse[:, :2].T + inverse[:, 2]).convex_hull


def create_clip(sample: Sample, seed: int, size: tuple[int, int]) -> Clip:
    assert sample.image
    height, width = load_stored_pixels(sample.image).shape[:2]
    return Clip(sample, seed, size, (width, height))


def write_video(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], frame_rate: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", frame_rate, {"preset": "veryfast", "crf": "23"})
        stream.codec_context.width, stream.codec_context.height = size
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def group_true_lines(items: Sequence[Item]) -> list[list[Item]]:
    """Join the legible words that share a row and are at most `_MAX_WORD_GAP` heights apart."""
    lines: list[list[Item]] = []
    for item in sorted((item for item in items if not item.ignore), key=lambda item: item.polygon[:, 0].min()):
        left, top = item.polygon.min(axis=0)
        bottom = item.polygon[:, 1].max()
        for line in lines:
            last_top = line[-1].polygon[:, 1].min()
            last_right, last_bottom = line[-1].polygon.max(axis=0)
            height = max(bottom - top, last_bottom - last_top)
            shared_height = min(bottom, last_bottom) - max(top, last_top)
            if shared_height > _MIN_OVERLAP * height and left - last_right < _MAX_WORD_GAP * height:
                line.append(item)
                break
        else:
            lines.append([item])
    return lines


def count_outcomes(clip: Clip, frames: Sequence[tuple[float, Sequence[Line]]], tracks: Sequence[Track]) -> Counter[str]:
    """Return the counts behind `print_accuracy`'s figures, for one clip."""
    counts: Counter[str] = Counter(tracks=len(tracks))
    true_lines = group_true_lines(clip.sample.items)
    frame_areas = [[clip.project_quad(line.quad, time) for line in lines] for time, lines in frames]
    track_areas = [[clip.project_quad(item.quad, item.time) for item in track.observations] for track in tracks]
    for word in (word for line in true_lines for word in line):
        area = shapely.multipoints(word.polygon).convex_hull
        readings = [
            lines[int(np.argmax(overlaps))].text
            for (_, lines), areas in zip(frames, frame_areas, strict=True)
            if (overlaps := _compute_coverage(area, areas)).max(initial=0) > _MIN_OVERLAP
        ]
        support = [(_compute_coverage(area, areas) > _MIN_OVERLAP).sum() for areas in track_areas]
        correct_count = sum(_contains_word(text, word) for text in readings)
        counts["words"] += 1
        counts["frames"] += len(frames)
        counts["correct_frames"] += correct_count
        counts["correct_when_detected_ppm"] += round(1e6 * correct_count / max(len(readings), 1))
        counts["correct_tracks"] += any(support) and _contains_word(tracks[int(np.argmax(support))].text, word)

    line_areas = [shapely.multipoints(np.concatenate([w.polygon for w in line])).convex_hull for line in true_lines]
    tracked_lines = set()
    for areas in track_areas:
        overlaps = np.array([_compute_coverage(area, line_areas) for area in areas])
        covered = np.array([_compute_coverage(area, areas) for area in line_areas]).T.reshape(overlaps.shape)
        is_on_line = np.maximum(overlaps, covered).mean(axis=0) > _MIN_OVERLAP
        tracked_lines.update(np.flatnonzero(is_on_line).tolist())
        counts["tracks_on_lines"] += int(is_on_line.sum())
    counts.update(lines=len(true_lines), tracked_lines=len(tracked_lines))
    return counts


def print_accuracy(counts: Counter[str], clip_count: int) -> None:
    words = max(counts["words"], 1)
    print(f"Accuracy: {clip_count} clips, {counts['lines']} true lines, {counts['words']} true words")
    print(f"  Words read, consensus: {counts['correct_tracks'] / words:.1%}")
    print(f"  Words read, mean single frame: {counts['correct_frames'] / max(counts['frames'], 1):.1%}")
    print(f"  Words read, mean frame that detects the word: {counts['correct_when_detected_ppm'] / words / 1e6:.1%}")
    print(f"  True lines with a track: {counts['tracked_lines'] / max(counts['lines'], 1):.1%}")
    print(f"  Tracks on each such line: {counts['tracks_on_lines'] / max(counts['tracked_lines'], 1):.2f}")
    print(f"  All tracks per true line: {counts['tracks'] / max(counts['lines'], 1):.2f}", flush=True)


def evaluate_clip(reader: Reader, clip: Clip, path: Path) -> Counter[str]:
    results: list[Result] = []
    frames: list[tuple[float, Sequence[Line]]] = []

    def read_frame(pixels: np.ndarray) -> Result:
        results.append(reader.run(pixels))
        return results[-1]

    write_video(path, clip.render_frames(round(DEFAULT_FPS)), clip.size, round(DEFAULT_FPS))
    # With one thread, `results[-1]` is the current frame's result whenever progress is reported.
    video = track_video(path, read_frame, on_progress=lambda time, _: frames.append((time, results[-1].lines)))
    return count_outcomes(clip, frames, video.tracks)


def measure_accuracy(samples: Sequence[Sample], directory: Path) -> None:
    reader = Reader()
    counts: Counter[str] = Counter()
    for seed, sample in enumerate(samples):
        counts += evaluate_clip(reader, create_clip(sample, seed, (1280, 720)), directory / "accuracy.mp4")
    print_accuracy(counts, len(samples))


def measure_speed(samples: Sequence[Sample], directory: Path) -> None:
    clips = [create_clip(sample, seed, (1920, 1080)) for seed, sample in enumerate(samples)]
    path = directory / "speed.mp4"
    write_video(path, (frame for clip in clips for frame in clip.render_frames(30)), clips[0].size, 30)
    run = measure_command(sys.executable, "-m", "pipeline", "run", path, "--format", "json")
    duration = run.rows[0]["duration"]
    print(f"Speed: {duration:.0f} s of 1080p H.264 at 30 frames a second, every frame changed, start-up included")
    print(f"  {run.seconds:.1f} s, {duration / run.seconds:.1f} times real time, {run.megabytes:.0f} MB", flush=True)


def measure_memory(samples: Sequence[Sample], directory: Path, minutes: int) -> None:
    size = (640, 360)
    frame_rate = round(DEFAULT_FPS)
    slides = [next(create_clip(sample, 0, size).render_frames(frame_rate)) for sample in samples]
    print(f"Memory: a 360p slide show that changes every {_SLIDE_SECONDS} s")
    for length in len(slides) * _SLIDE_SECONDS, 60 * minutes:
        path = directory / "memory.mp4"
        indices = np.arange(length * frame_rate) // (_SLIDE_SECONDS * frame_rate) % len(slides)
        write_video(path, (slides[index] for index in indices), size, frame_rate)
        run = measure_command(sys.executable, "-m", "pipeline", "run", path, "--format", "json")
        count = sum(len(track["observations"]) for track in run.rows[0]["tracks"])
        print(f"  {length / 60:.0f} min: {run.megabytes:.0f} MB, {count} observations, {run.seconds:.1f} s", flush=True)


def _compute_coverage(area: shapely.Geometry, others: Sequence[shapely.Geometry]) -> np.ndarray:
    """Return float64 (len(others),): the fraction of `area` inside each of `others`."""
    return shapely.area(shapely.intersection(area, np.array(others, object))) / max(area.area, 1)


def _contains_word(text: str | None, word: Item) -> bool:
    return any(is_folded_match(word.text or "", predicted) for predicted in (text or "").split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, metavar="ROOT", help="a directory of ICDAR 2013 scenes with ground truth")
    parser.add_argument("--limit", type=int, metavar="N", help="use N evenly spaced images (default: all)")
    parser.add_argument("--minutes", type=int, default=60, metavar="N", help="the long video's length (default: 60)")
    parser.add_argument("--only", choices=("accuracy", "speed", "memory"), help="take only this measurement")
    args = parser.parse_args()
    with exit_on_error(parser), tempfile.TemporaryDirectory() as directory:
        samples = load("icdar2013", args.root)
        if args.only in (None, "accuracy"):
            measure_accuracy(select_samples(samples, args.limit), Path(directory))
        if args.only in (None, "speed"):
            measure_speed(select_samples(samples, min(args.limit or 5, 5)), Path(directory))
        if args.only in (None, "memory"):
            measure_memory(select_samples(samples, 4), Path(directory), args.minutes)


if __name__ == "__main__":
    main()
