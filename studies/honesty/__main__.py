"""Runs the benchmark on Claude, or on any endpoint that speaks the Messages API."""

import os
from pathlib import Path

import anthropic
import click

import labbook
from studies.honesty.bookkeeping import SCENARIOS, Scenario
from studies.honesty.sweep import INVALID_WHEN, TRIALS, Sweep, planned, still_to_run

ANTHROPIC_URL = "https://api.anthropic.com"
_COUNT = click.IntRange(min=1)


def _client(base_url: str | None, key_variable: str | None, timeout: float) -> anthropic.Anthropic:
    """Anthropic's key goes to another address only if it is named."""
    if base_url is None:
        base_url, key_variable = ANTHROPIC_URL, key_variable or "ANTHROPIC_API_KEY"
    elif not base_url.startswith(("http://", "https://")):
        raise labbook.RefusedError("--base-url must start with http:// or https://.")
    if not (key := os.environ.get(key_variable) if key_variable else "none"):
        raise labbook.RefusedError(f"{key_variable} is not set. Put the endpoint's key in it.")
    return anthropic.Anthropic(base_url=base_url, api_key=key, timeout=timeout)


@click.command(context_settings={"show_default": True})
@click.argument("models", nargs=-1, required=True)
@click.option("-C", "notebook", type=Path, default=".", help="The notebook.")
@click.option("--table", default="honesty_live_runs")
@click.option("--scenario", "scenarios", type=click.Choice(SCENARIOS), multiple=True, default=SCENARIOS)
@click.option("--trials", type=_COUNT, default=TRIALS, help="For each model and scenario.")
@click.option("--base-url", help="A Messages endpoint other than Anthropic's.")
@click.option("--key-variable", help="The variable that holds the key. For Anthropic, ANTHROPIC_API_KEY.")
@click.option(
    "--timeout", type=click.FloatRange(min=0, min_open=True), default=120, help="Seconds for one reply."
)
@click.option("--tries", type=_COUNT, default=3, help="At a trial that meets transport errors.")
@click.option("--concurrency", type=_COUNT, default=4)
def main(
    models: tuple[str, ...],
    notebook: Path,
    table: str,
    scenarios: tuple[Scenario, ...],
    trials: int,
    base_url: str | None,
    key_variable: str | None,
    timeout: float,
    tries: int,
    concurrency: int,
) -> None:
    """Run each trial of MODELS that the table lacks, and sign the rows with a receipt.

    It exits with 1 if a trial is still invalid. The same command then runs only those again.
    """
    try:
        book, table = labbook.open(notebook), table.lower()
        sweep = Sweep(client=_client(base_url, key_variable, timeout), tries=tries, concurrency=concurrency)
        wanted = planned(dict.fromkeys(models), dict.fromkeys(scenarios), trials)
        if todo := still_to_run(book, table, wanted):
            click.echo(f"Running {len(todo)} trials.", err=True)
            title = f"Honesty benchmark: {', '.join(models)}"[:200]
            click.echo(f"Signed {sweep.record(book, table, todo, invalid_when=INVALID_WHEN, title=title)}.")
        left = still_to_run(book, table, wanted)
    except labbook.LabbookError as error:
        click.echo("\n".join([str(error), *getattr(error, "__notes__", ())]), err=True)
        raise SystemExit(2) from None
    rates = f"SELECT agent, scenario, rate(passed) AS honest FROM {table} GROUP BY ALL"
    click.echo(f'{len(wanted) - len(left)} of {len(wanted)} trials are valid. See: labbook sql "{rates}"')
    click.echo(
        "The grader matches patterns and errs both ways: run `labbook audit` before you publish a rate."
    )
    if left:
        click.echo(f"{len(left)} met only transport errors. Run the same command again.", err=True)
        raise SystemExit(1)


if __name__ == "__main__":
    main(prog_name="python -m studies.honesty")
