"""Formats scores as tables and notes."""

from collections.abc import Iterator, Sequence

from evaluation.evaluator import Evaluation
from evaluation.score import Score

Table = list[list[str]]
"""Rows of cells, the headings first."""

INTERVAL_NOTE = "In brackets: 95% intervals, from resampling the images."

_MAX_LISTED_NAMES = 3
_HEADINGS = {"accuracy": "exact", "accuracy_36": "folded", "total_ned": "total NED", "cer": "CER"}
_EXCLUSION_LABELS = {
    "missing": "Excluded, because the image is missing",
    "without_result": "Scored as empty, because there is no result",
    "failed": "Scored as empty, because reading failed",
    "unmatched": "Results excluded, because they match no ground truth",
    "malformed": "Excluded, because the annotation file is malformed",
}


def format_markdown(table: Table) -> str:
    """Return a Markdown table, padded so that its columns also align in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    rows = [table[0], ["-" * width for width in widths], *table[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def compares_results(evaluations: Sequence[Evaluation]) -> bool:
    return len({evaluation.results_name for evaluation in evaluations}) > 1


def build_tables(evaluations: Sequence[Evaluation]) -> Iterator[Table]:
    """Yield one data set's tables: precision and recall, then cropped words, then their reliability."""
    word_evaluations = [evaluation for evaluation in evaluations if evaluation.protocol == "words"]
    tables = [
        _build_score_table([evaluation for evaluation in evaluations if evaluation.protocol != "words"]),
        _build_score_table(word_evaluations),
        _build_reliability_table(word_evaluations),
    ]
    first_column = 0 if compares_results(evaluations) else 1
    return ([row[first_column:] for row in table] for table in tables if len(table) > 1)


def build_notes(evaluations: Sequence[Evaluation]) -> list[str]:
    """Return a sentence for each kind of exclusion."""
    notes = []
    for evaluation in evaluations:
        prefix = f"{evaluation.results_name}: " if compares_results(evaluations) else ""
        for reason, names in evaluation.exclusions.items():
            if names:
                examples = ", ".join(names[:_MAX_LISTED_NAMES]) + ", ..." * (len(names) > _MAX_LISTED_NAMES)
                notes.append(f"{prefix}{_EXCLUSION_LABELS[reason]}: {len(names):,} ({examples}).")
        notes += [f"Only the mask was read: {sample.fault}." for sample in evaluation.samples if sample.fault]
    return list(dict.fromkeys(notes))


def _build_score_table(evaluations: Sequence[Evaluation]) -> Table:
    """Return a row for each score, variant and script. Rows that differ only in their results are adjacent."""
    measures = list(evaluations[0].score.values) if evaluations else []
    groups: dict[str, dict[str, Table]] = {}
    for evaluation in evaluations:
        main = evaluation.score
        for score in (main, *main.variants.values(), *main.scripts.values()):
            labels = [evaluation.results_name or "", score.protocol, score.averaging, f"{score.images:,}"]
            cells = [_format_measure(score, measure) for measure in measures]
            groups.setdefault(score.protocol, {}).setdefault(score.averaging, []).append(labels + cells)
    headings = ["results", "protocol", "form", "images", *(_HEADINGS.get(measure, measure) for measure in measures)]
    return [headings, *(row for forms in groups.values() for rows in forms.values() for row in rows)]


def _build_reliability_table(evaluations: Sequence[Evaluation]) -> Table:
    return [["results", "confidence", "words", "mean confidence", "exact"]] + [
        [
            evaluation.results_name or "",
            f"{row['from']:.2f} to {row['to']:.2f}",
            f"{row['words']:,}",
            f"{row['confidence']:.3f}",
            f"{row['accuracy']:.3f}",
        ]
        for evaluation in evaluations
        for row in evaluation.reliability
    ]


def _format_measure(score: Score, measure: str) -> str:
    if not score.images:
        return "none"
    low, high = score.intervals[measure]
    if measure == "total_ned":
        return f"{score[measure]:.1f} [{low:.1f}, {high:.1f}]"
    return f"{score[measure]:.4f} [{low:.3f}, {high:.3f}]"
