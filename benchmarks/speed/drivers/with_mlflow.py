"""MlflowClient skips the fluent API's look at git and the environment, so it is the faster of the two."""

import os

from jobs import NOTE, counts_in_csv, mean_seconds, rows_of, serve

EXPERIMENT = "0"
NOTE_TAG = "mlflow.note.content"


def _client(store):
    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///mlflow.db" if store == "SQLite" else "./mlruns"
    from mlflow import MlflowClient

    return MlflowClient()


def _run(client, name, log=lambda run_id: None, tags=None):
    run_id = client.create_run(EXPERIMENT, run_name=name, tags=tags).info.run_id
    log(run_id)
    client.set_terminated(run_id)
    return run_id


def note(store, title):
    _run(_client(store), title, tags={NOTE_TAG: NOTE})


def titles(store):
    runs = _client(store).search_runs([EXPERIMENT], max_results=50_000)
    return sorted(run.info.run_name for run in runs if run.data.tags[NOTE_TAG] == NOTE)


def notes(store, *span):
    client = _client(store)
    seconds = mean_seconds(lambda number: _run(client, f"Note {number}", tags={NOTE_TAG: NOTE}), *span)
    return seconds, len(titles(store))


def runs(store, *span):
    from mlflow.artifacts import load_dict

    client = _client(store)

    def one(number):
        _run(client, f"Run {number}", lambda run_id: client.log_dict(run_id, rows_of(number), "rows.json"))

    seconds = mean_seconds(one, *span)
    stored = client.search_runs([EXPERIMENT], max_results=50_000)
    return seconds, sum(len(load_dict(f"{run.info.artifact_uri}/rows.json")) for run in stored)


def record(store, path):
    import pandas

    client, frame = _client(store), pandas.read_csv(path, engine="pyarrow")
    return _run(client, "Sweep", lambda run_id: client.log_table(run_id, frame, "episodes.json"))


def count(store, run_id):
    return len(_client(store).load_table(EXPERIMENT, "episodes.json", [run_id]))


def keep(store, path):
    client = _client(store)
    return _run(client, "Sweep", lambda run_id: client.log_artifact(run_id, path))


def rates(store, run_id):
    """From the file as it was kept, which is faster than load_table."""
    return counts_in_csv(_client(store).download_artifacts(run_id, "episodes.csv"))


serve(globals())
