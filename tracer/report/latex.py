"""Tables as LaTeX, for one column or two."""

import re

from tracer.report.tables import Cell, TextTable

ESCAPES = {character: "\\" + character for character in "&%$#_{}"}
ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
ESCAPES |= {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "–": "--", "²": "$^2$", "\n": " "}
COLUMN_CHARACTERS, PAGE_CHARACTERS = 45, 85
"""A table wider than the first spans both columns of a paper, and past the second it is set smaller."""


def _escaped(text: str) -> str:
    return "".join(ESCAPES.get(character, character) for character in text)


def _typeset(cell: Cell) -> str:
    if isinstance(cell.key, str):
        return _escaped(cell.text)
    return re.sub(r"(\d)e(-?\d+)", r"\1$\\cdot 10^{\2}$", _escaped(cell.text))


def _body(table: TextTable) -> list[str]:
    """With a rule wherever the count changes."""
    lines, is_grouped = [], table.headings[0] == "spp" and "rank" in table.headings
    for number, row in enumerate(table.rows):
        if number == 0 or (is_grouped and row[0] != table.rows[number - 1][0]):
            lines.append(r"\midrule")
        lines.append(" & ".join(map(_typeset, row)) + r" \\")
    return lines


def _float(table: TextTable, label: str) -> list[str]:
    width = sum(characters + 2 for characters in table.widths())
    environment = "table*" if width > COLUMN_CHARACTERS else "table"
    size = r"\scriptsize" if width > PAGE_CHARACTERS else r"\footnotesize"
    alignment = "".join("l" if isinstance(cell.key, str) else "r" for cell in table.rows[0])
    return [
        rf"\begin{{{environment}}}",
        rf"\centering{size}\setlength{{\tabcolsep}}{{3pt}}",
        rf"\caption{{{_escaped(f'{table.title}. {table.note}'.strip())}}}\label{{{label}}}\medskip",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(_escaped, table.headings)) + r" \\",
        *_body(table),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{environment}}}",
        "",
    ]


def as_latex(tables: list[TextTable]) -> str:
    floats = (_float(table, f"tab:samplers-{number}") for number, table in enumerate(tables, 1))
    return "\n".join([r"% Needs \usepackage{booktabs}.", *(line for lines in floats for line in lines)])
