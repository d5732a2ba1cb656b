"""Results and findings as HTML, for Jupyter."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from labbook.engine import Result
from labbook.findings.display import SHOWN_ROWS, grid

if TYPE_CHECKING:
    from labbook.findings.finding import Finding


def result_html(result: Result) -> str:
    shown = grid(result, SHOWN_ROWS)

    def row(tag: str, cells: Iterable[str]) -> str:
        sides = ("right" if numeric else "left" for numeric in shown.numeric)
        tagged = (
            f'<{tag} style="text-align: {side}; white-space: pre-wrap">{escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "".join(row("td", cells) for cells in shown.rows)
    table = f"<table><thead>{row('th', shown.header)}</thead><tbody>{body}</tbody></table>"
    return _without_maths(table + "".join(f"<p><small>{escape(n)}</small></p>" for n in shown.notes))


def finding_html(finding: "Finding") -> str:
    heading = f"<p><strong>{escape(finding.title)}</strong><br><small>{escape(finding.byline)}</small></p>"
    body = result_html(finding.result) if finding.result else f"<p>{escape(finding.reason or '')}</p>"
    return _without_maths(heading + body)


def _without_maths(markup: str) -> str:
    """Jupyter would typeset whatever lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
