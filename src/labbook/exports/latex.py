"""Text and results as LaTeX that needs no package."""

import re

from labbook.engine import Result
from labbook.findings.display import grid

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def escape(text: str) -> str:
    escaped = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_ESCAPES)
    return re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", escaped)


def table(result: Result) -> str:
    shown = grid(result)

    def row(cells: tuple[str, ...]) -> str:
        line = " & ".join(map(escape, cells))
        # After the \\ above it, either would be read as that command's option.
        return ("{}" if line.lstrip().startswith(("[", "*")) else "") + line + r" \\"

    sides = "".join("r" if numeric else "l" for numeric in shown.numeric)
    notes = [rf"\multicolumn{{{len(sides)}}}{{l}}{{\footnotesize {escape(note)}}} \\" for note in shown.notes]
    rule = r"\hline"
    body = [rule, row(shown.header), rule, *map(row, shown.rows), rule, *notes]
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", *body, r"\end{tabular}"])
