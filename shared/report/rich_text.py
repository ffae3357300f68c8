"""What the reports for a terminal share. All text goes in as `Text`, never as markup."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from calibrant.shared.report.text import plain


def safe_text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def figure_table(first: str, *others: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for header in others:
        table.add_column(header, justify="right")
    return table


def print_sides(console: Console, a: str, b: str) -> None:
    for letter, side in (("A", a), ("B", b)):
        console.print(Text.assemble((f"{letter}  ", "dim"), (plain(side), "bold cyan")))
