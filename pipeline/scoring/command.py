"""The work of the `evaluate` command."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.datasets import load
from evaluation.evaluator import Evaluation, evaluate_results
from evaluation.registry import DATASETS
from evaluation.tables import INTERVAL_NOTE, build_notes, build_tables, format_markdown
from pipeline.escaping import escape_unprintable
from pipeline.output.overwrite import OverwritePolicy

_REPORT_SUFFIXES = (".html", ".htm")


@dataclass(frozen=True)
class EvaluateConfig:
    """The flags of `evaluate`; see docs/evaluation.md."""

    dataset: str
    root: Path
    split: str | None = None
    protocols: Sequence[str] = ()
    level: str | None = None
    results: Sequence[Path] = ()
    mask_background: str | None = None
    format: str = "text"
    report: Path | None = None
    overwrite: bool = False
    reader_options: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.results and self.reader_options:
            flag = next(iter(self.reader_options)).replace("_", "-")
            raise ValueError(f"--{flag} configures the reader, which --results does not run")
        if self.report and (self.report.is_dir() or not self.report.parent.is_dir()):
            raise ValueError(f"--report needs a file name in an existing directory, not {self.report}")


def run_evaluation(config: EvaluateConfig) -> int:
    """Print the scores and write the report. Return 1 if the reader failed on any image, else 0."""
    policy = OverwritePolicy(_list_input_files(config), config.overwrite)
    if config.report:
        policy.check_path(config.report)
    evaluations = _evaluate_systems(config)
    system = (
        ", ".join(path.name for path in config.results) or f"{config.reader_options.get('preset', 'default')} preset"
    )
    title = f"{DATASETS[config.dataset].title}: {system}"
    if config.format == "json":
        print("\n".join(json.dumps(evaluation.to_dict()) for evaluation in evaluations))
    else:
        print(format_text(title, evaluations))
    if config.report:
        from pipeline.scoring.report import render_report

        policy.write_file(config.report, render_report(title, evaluations).encode(errors="backslashreplace"))
        print(f"wrote {escape_unprintable(str(config.report))}", file=sys.stderr)
    return int(not config.results and any(evaluation.exclusions["failed"] for evaluation in evaluations))


def format_text(title: str, evaluations: Sequence[Evaluation]) -> str:
    tables = ([list(map(escape_unprintable, row)) for row in table] for table in build_tables(evaluations))
    notes = "\n".join(map(escape_unprintable, [INTERVAL_NOTE, *build_notes(evaluations)]))
    return "\n\n".join([escape_unprintable(title), *map(format_markdown, tables), notes])


def _evaluate_systems(config: EvaluateConfig) -> list[Evaluation]:
    samples = load(config.dataset, config.root, config.split)
    protocols = list(dict.fromkeys(config.protocols or DATASETS[config.dataset].protocols[:1]))
    if config.results:
        return [
            evaluate_results(
                config.dataset, protocol, samples, path, level=config.level, mask_background=config.mask_background
            )
            for protocol in protocols
            for path in dict.fromkeys(config.results)
        ]
    from pipeline.scoring.runner import evaluate_reader

    return evaluate_reader(
        config.dataset,
        protocols,
        samples,
        config.reader_options,
        level=config.level,
        workers=config.workers,
        cluster=config.cluster,
    )


def _list_input_files(config: EvaluateConfig) -> Iterator[Path]:
    """Yield the files that a report must never replace. An earlier report inside an input directory is not one."""
    reader_paths = filter(None, map(config.reader_options.get, ("lexicon", "detector", "recognizer")))
    for path in (config.root, *config.results, *map(Path, reader_paths)):
        yield path
        yield from (file for file in path.rglob("*") if file.suffix.lower() not in _REPORT_SUFFIXES)
