"""Excel workbooks. A sheet's cells are spelled as text, and then read as a CSV file's would be."""

import datetime
import re
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from labbook.errors import RefusedError
from labbook.readers import grids, limits
from labbook.readers.column_types import EXACT_DIGITS
from labbook.readers.files import File, archive, listed
from labbook.readers.grids import Grid, Line
from labbook.readers.job import Job

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


class Workbook:
    delimiter = ""

    def __init__(self, job: Job, file: File) -> None:
        self.name = file.name
        self.size = file.size
        self._job = job
        self._file = file

    def grid(self) -> Grid:
        self._check_sheets()
        try:
            with self._file.path.open("rb") as stream:
                sheet = self._choose_sheet(CalamineWorkbook.from_filelike(stream))
        except CalamineError as error:
            raise RefusedError(f"{self.name} is damaged ({error}). Save it again, or as CSV.") from None
        return grids.tidy(self._job, f"{self.name} row", _lines(sheet, self._job.options.decimal or "."))

    tidy = grid

    def _check_sheets(self) -> None:
        """Calamine holds the whole rectangle around a sheet's cells, and reads an uncalculated cell as blank."""
        with archive(self._file) as members:
            if sum(member.file_size for member in members.infolist()) > limits.DOCUMENT_BYTES:
                raise RefusedError(
                    f"{self.name} unpacks to over {limits.DOCUMENT_BYTES:,} bytes, the limit. Save it as CSV."
                )
            for name in members.namelist():
                if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                    continue
                xml = members.read(name)
                letters, rows = set(), b"0"
                for cell in _FILLED_CELL.finditer(xml):
                    letters.add(cell[1])
                    rows = cell[2]
                if int(rows) * max(map(_column_number, letters), default=0) > limits.SHEET_CELLS:
                    raise RefusedError(
                        f"A sheet of {self.name} spans over {limits.SHEET_CELLS:,} cells, which is the limit. "
                        "Delete any stray cell far from the table, or save it as CSV."
                    )
                if b"</f>" in xml and (formula := _UNCALCULATED.search(xml)):
                    raise RefusedError(
                        f"Cell {formula[1].decode()} of {self.name} holds a formula that was never calculated. "
                        "Open the workbook in a spreadsheet program and save it."
                    )

    def _choose_sheet(self, book: CalamineWorkbook) -> CalamineSheet:
        if wanted := self._job.options.sheet:
            if wanted not in book.sheet_names:
                raise RefusedError(f"{self.name} has no sheet {wanted}. It has {listed(book.sheet_names)}.")
            return book.get_sheet_by_name(wanted, load_merged_cells=True)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=True)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        filled = [sheet for sheet in sheets if sheet.height]
        tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
        if not tables:
            raise RefusedError(f"{self.name} is empty. Check that what writes it has finished.")
        if len(tables) > 1:
            names = listed([sheet.name for sheet in tables])
            raise RefusedError(
                f"{self.name} has tables on several sheets: {names}. Choose one with --sheet NAME."
            )
        if others := [sheet.name for sheet in filled if sheet is not tables[0]]:
            self._job.remarks.append(
                f"{self.name}: read the sheet {tables[0].name}, and not {listed(others)}."
            )
        return tables[0]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _lines(sheet: CalamineSheet, decimal: str) -> Iterator[Line]:
    top, left = sheet.start or (0, 0)
    rows = sheet.to_python()
    # A label that is merged down over several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            merged = rows[first - top : last - top + 1]
            for cells in merged if merged and isinstance(merged[0][column - left], str) else ():
                cells[column - left] = cells[column - left] or merged[0][column - left]
    for number, cells in enumerate(rows, top + 1):
        yield number, [cell if isinstance(cell, str) else _spell(cell, decimal) for cell in cells]


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    return (
        str(int(cell))
        if cell.is_integer() and abs(cell) < 10**EXACT_DIGITS
        else str(cell).replace(".", decimal)
    )
