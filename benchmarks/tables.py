"""Print the segmentation and localization tables as Markdown: the published rows, and ours for both presets."""

import re
from pathlib import Path

from benchmarks.common import PRESETS, create_parser, evaluate_preset, exit_on_error
from evaluation.published import COLUMNS, build_comparison
from evaluation.registry import DATASETS
from evaluation.score import Score
from evaluation.tables import build_notes, format_markdown

EXTRA_SEGMENTATION_DATASET = "icdar2013-masks"


def main(argv: list[str] | None = None) -> None:
    names = [*(name for datasets in COLUMNS.values() for name in datasets), EXTRA_SEGMENTATION_DATASET]
    parser = create_parser(__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, metavar="DATA", help="holds any of KAIST, MSRRC, MSRA-TD500 and ICDAR2003"
    )
    for name in names:
        parser.add_argument(f"--{name}", dest=name, type=Path, metavar="ROOT", help=f"where {DATASETS[name].title} is")
    args = parser.parse_args(argv)
    with exit_on_error(parser):
        paths = args.data.iterdir() if args.data else ()
        directories = {_normalize_name(path.name): path for path in paths if path.is_dir()}
        roots = {name: root for name in names if (root := vars(args)[name] or directories.get(_normalize_name(name)))}
        for title, datasets in COLUMNS.items():
            if title == "Segmentation" and EXTRA_SEGMENTATION_DATASET in roots:
                datasets += (EXTRA_SEGMENTATION_DATASET,)
            print(_format_section(title, datasets, roots, args.preset or list(PRESETS), args.workers), flush=True)
    print("Quoted rows are from Gomez's thesis, tables 4.1 and 4.2. In brackets: the 95% bootstrap interval of f.")


def _format_section(
    title: str, datasets: tuple[str, ...], roots: dict[str, Path], presets: list[str], workers: int | None
) -> str:
    measured: dict[str, dict[str, Score]] = {f"Ours, {preset} preset": {} for preset in PRESETS}
    notes = []
    for name in filter(roots.__contains__, datasets):
        for preset in presets:
            [evaluation] = evaluate_preset(name, DATASETS[name].protocols[:1], roots[name], preset, workers)
            score = evaluation.score
            measured[f"Ours, {preset} preset"][name] = score
            summary = f"- {DATASETS[name].title}: `{score.protocol}`, {score.averaging}, {score.images:,} images."
            notes.append(" ".join([summary, *build_notes([evaluation])]) + "\n")
    return f"{format_markdown(build_comparison(title, datasets, measured))}\n\n{''.join(dict.fromkeys(notes))}"


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


if __name__ == "__main__":
    main()
