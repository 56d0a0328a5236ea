"""Markdown tables."""

from collections.abc import Iterable, Sequence


def table(head: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """The columns after the first `text_columns` hold numbers."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(head))]
    cells = ([str(cell).replace("|", "\\|") for cell in row] for row in [head, rule, *rows])
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)
