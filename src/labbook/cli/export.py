"""`labbook export`."""

import click

from labbook.cli.options import as_of_option, json_option, open_notebook
from labbook.cli.output import print_json, say, say_columns, warn
from labbook.notebook.exports import EXPORT_FORMATS, ExportFormat
from labbook.phrases import count


@click.command()
@click.argument("format", type=click.Choice(EXPORT_FORMATS))
@click.argument("path", type=click.Path())
@click.option("--table", "tables", metavar="NAME", multiple=True, help="Only this table; repeat for more.")
@click.option("--finding", "findings", metavar="NAME", multiple=True, help="Only this finding; likewise.")
@as_of_option
@click.option("--licence", "--license", metavar="URL", help="For eln: the terms of reuse, or their address.")
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier export.")
@json_option
def export(
    format: ExportFormat,
    path: str,
    tables: tuple[str, ...],
    findings: tuple[str, ...],
    as_of: str | None,
    licence: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write rows and findings as DuckDB, Parquet, CSV or ELN.

    Parquet and CSV make a folder, or one file if PATH ends in .parquet or .csv.

    \b
    Examples:
      labbook export duckdb results.duckdb
      labbook export parquet results/ --as-of 2026-10-26
      labbook export csv runs.csv --table runs
      labbook export eln notebook.eln --licence https://spdx.org/licenses/CC-BY-4.0
    """
    exported = open_notebook().export(
        format, path, tables=tables, findings=findings, as_of=as_of, licence=licence, force=force
    )
    if as_json:
        print_json(exported)
        return
    say(f"Wrote {exported.path} from the ledger at {', '.join(head[:12] for head in exported.heads)}")
    say_columns(((name, count(rows, "row")) for name, rows in exported.rows.items()), indent="  ")
    for name, reason in exported.left_out.items():
        warn(f"Left out {name}: {reason}")
