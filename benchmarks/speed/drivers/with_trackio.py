"""All that a run can capture unasked is turned off."""

import os

from jobs import NOTE, counts_in_csv, mean_seconds, rows_of, serve

os.environ["TRACKIO_RECORD_PROVENANCE"] = "0"

import trackio

PROJECT = "speed"


def _run(name, act):
    trackio.init(
        PROJECT, name=name, embed=False, auto_log_gpu=False, auto_log_cpu=False, capture_console=False
    )
    result = act()
    trackio.finish()
    return result


def _logs():
    from trackio.sqlite_storage import SQLiteStorage

    return {run: SQLiteStorage.get_logs(PROJECT, run) for run in SQLiteStorage.get_runs(PROJECT)}


def note(title):
    _run(title, lambda: trackio.log({"note": NOTE}))


def titles():
    return sorted(run for run, logs in _logs().items() if logs[0]["note"] == NOTE)


def notes(*span):
    return mean_seconds(lambda number: note(f"Note {number}"), *span), len(titles())


def runs(*span):
    def one(number):
        _run(f"Run {number}", lambda: trackio.log({"rows": trackio.Table(data=rows_of(number))}))

    seconds = mean_seconds(one, *span)
    return seconds, sum(len(logs[0]["rows"]["_value"]) for logs in _logs().values())


def keep(path):
    return str(_run("Sweep", lambda: trackio.save(path)))


def rates():
    return counts_in_csv(next((trackio.utils.MEDIA_DIR / PROJECT).rglob("episodes.csv")))


serve(globals())
