"""The HTML report: one page that needs no other file, no network and no JavaScript."""

from collections.abc import Sequence
from html import escape

from evaluation.evaluator import Evaluation
from evaluation.tables import INTERVAL_NOTE, Table, build_notes, build_tables, compares_results
from pipeline.scoring.chart import render_chart
from pipeline.scoring.gallery import render_gallery

_STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2127; background: #fff; margin: 0 auto; max-width: 76rem;
  padding: 1rem 1.25rem 3rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5d9de }
.scroll { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .35rem 1.25rem .35rem 0; text-align: left; border-bottom: 1px solid #d5d9de }
figure { margin: 0 }
figcaption, .note { color: #505a66; font-size: .875rem; margin: .25rem 0 }
figcaption b { color: #1c2127 }
.chart { max-width: 30rem }
.chart text { font-size: 13px; fill: #505a66 }
.gallery { display: grid; gap: 1.25rem; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)) }
.gallery svg { display: block; width: 100%; aspect-ratio: 4 / 3; background: #23272d }
.gallery.words { grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)) }
.gallery.words svg { aspect-ratio: 3 }
q { white-space: pre-wrap }
bdi { color: #1c2127; font-size: 1.125rem; line-height: 1.6 }
polygon { fill-opacity: .12; stroke-width: 2; vector-effect: non-scaling-stroke }
polygon:hover { fill-opacity: .4 }
.legend span { margin-right: 1.25rem; white-space: nowrap }
.legend i { display: inline-block; width: .9em; height: .9em; margin-right: .35em; outline: 1px solid #505a66 }
"""


def render_report(title: str, evaluations: Sequence[Evaluation]) -> str:
    """Return the scores, then for each protocol its precision-recall chart and its worst images."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><main><h1>{escape(title)}</h1>",
        *map(_render_table, build_tables(evaluations)),
        *(f'<p class="note">{escape(note)}</p>' for note in [INTERVAL_NOTE, *build_notes(evaluations)]),
    ]
    for evaluation in evaluations:
        system = f" ({escape(evaluation.results_name or '')})" if compares_results(evaluations) else ""
        parts.append(f"<h2>Protocol: {evaluation.protocol}{system}</h2>")
        parts += ["<h3>Precision and recall</h3>", render_chart(evaluation)]
        parts += ["<h3>Worst images</h3>", render_gallery(evaluation)]
    return "\n".join([*parts, "</main></html>\n"])


def _render_table(table: Table) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in table[0])
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in table[1:])
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'
