"""A table as LaTeX, for a paper. It needs only the package booktabs. static/downloads/latex.js writes the same."""

import re

from leaderboard.present.blocks import Cell, Table

ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "*": "{*}",
    "`": "{`}",
    "≈": r"$\approx$",
    "≥": r"$\geq$",
    "†": r"$\dagger$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "–": "--",
    "−": "$-$",
    "₂": "$_2$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "▲": r"$\uparrow$",
}
_PACKAGES = r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table is shrunk to fit."
_FITTED = r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"


def text(words: str) -> str:
    """Escape text so that LaTeX prints it literally. A hyphen before a number becomes a minus sign."""
    escaped = re.sub(
        "-(?=-)|.",
        lambda match: "-{}" if match[0] == "-" and words[match.end() :][:1] == "-" else ESCAPES.get(match[0], match[0]),
        words,
    )
    return re.sub(r"(?<![^ ])-(?=\d)", "$-$", escaped)


def table(block: Table, caption: str) -> str:
    columns = "".join("l" if at in block.left else "r" for at in range(len(block.header)))
    header, *rows = (
        " & ".join(cells) + r" \\"
        for cells in (map(text, block.header), *(map(_cell, own.cells) for own in block.rows))
    )
    if any(cell.note for own in block.rows for cell in own.cells):  # keeps a note nearer to its own row than the next
        rows = [*(rf"{own} \addlinespace" for own in rows[:-1]), *rows[-1:]]
    lines = [_PACKAGES, r"\begin{table}", r"\centering\small", rf"\caption{{{text(caption)}}}\medskip", r"\sbox0{%"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}}", _FITTED, r"\end{table}", ""])


def _cell(cell: Cell) -> str:
    if not cell.note:
        return text(cell.text)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text(cell.text)}\\{{\scriptsize {text(cell.note)}}}\end{{tabular}}"
