"""Workbooks for tests of what reads them."""

import xlsxwriter


def write_workbook(path, finish=None, **sheets):
    """A cell is a value, or a value and its number format. `finish` is given the last sheet."""
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, code = cell if isinstance(cell, tuple) else (cell, None)
                    sheet.write(row, column, value, code and book.add_format({"num_format": code}))
        if finish:
            finish(sheet)
    return path
