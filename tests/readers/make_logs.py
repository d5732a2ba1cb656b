"""Makes tests/readers/logs/ with the real inspect_ai and lm_eval, offline. The answers are scripted, by their
mock models; no language model is involved.

    python -m venv /tmp/logs && /tmp/logs/bin/pip install inspect_ai==0.3.299 lm_eval==0.4.13
    /tmp/logs/bin/python tests/readers/make_logs.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, includes, match, mean, scorer
from inspect_ai.solver import generate, solver

LOGS = Path(__file__).absolute().parent / "logs"


def scripted(name, script):
    """`script` gives each question's answers, one for each time that it is asked."""
    asked = Counter()

    def answer(messages, *_):
        question = messages[0].text
        replies = script[question]
        reply = replies[asked[question] % len(replies)]
        asked[question] += 1
        if reply is None:
            raise ConnectionError("connection dropped")
        output = ModelOutput.from_content(model=name, content=reply)
        output.usage = ModelUsage(input_tokens=5, output_tokens=2, total_tokens=7)
        return output

    return get_model(f"mockllm/{name}", custom_outputs=answer, memoize=False)


@solver
def until_done():
    async def solve(state, generate):
        state = await generate(state)
        while state.output.completion == "thinking":
            state = await generate(state)
        return state

    return solve


@scorer(metrics={"right": [accuracy()], "length": [mean()]})
def rubric():
    async def score(state, target):
        reply = state.output.completion
        return Score(value={"right": "C" if reply == target.text else "I", "length": len(reply)})

    return score


def inspect_log(file, task, model, script, *, solver=None, scorer=None, **options):
    samples = [
        Sample(id=n, input=text, target="yes", metadata={"level": n % 2}) for n, text in enumerate(script, 1)
    ]
    made = Task(name=task, dataset=samples, solver=solver or generate(), scorer=scorer or match(), **options)
    (log,) = eval(
        made, scripted(model, script), log_dir="raw", display="none", max_samples=1, log_realtime=False
    )
    log = read_eval_log(log.location)
    # Tracebacks and events name the folders of the machine that made the log.
    for sample in log.samples:
        sample.events = []
    for error in [log.error, *(sample.error for sample in log.samples)]:
        if error:
            error.traceback = error.traceback_ansi = ""
    log.eval.model_args, log.eval.task_file, log.eval.revision = {}, None, None
    write_eval_log(log, LOGS / "inspect" / file)


def inspect_logs():
    yes, no = ["yes"], ["no"]
    mixed = {"a": yes, "b": yes, "c": yes, "d": no, "e": ["thinking"], "f": [None]}
    options = {"solver": until_done(), "message_limit": 4, "fail_on_error": False}
    inspect_log("errors.eval", "errors", "one", mixed, **options)
    inspect_log("errors.json", "errors", "one", mixed, **options)
    inspect_log("stopped.eval", "stopped", "one", {"a": yes, "b": [None], "c": yes, "d": no})
    varied = {"a": yes, "b": ["yes", "no", "no"], "c": no, "d": ["yes", None, "no"]}
    epochs = Epochs(3, ["mean", "max", "pass_at_2", "at_least_2", "median"])
    inspect_log("epochs.eval", "epochs", "one", varied, epochs=epochs, fail_on_error=False)
    wordy = {"a": yes, "b": ["yes and no"], "c": ["yes or no"], "d": no}
    inspect_log("scorers.eval", "scorers", "one", wordy, scorer=[match(), includes(), rubric()])
    for task in ("sums", "words"):
        inspect_log(f"set/{task}-one.eval", task, "one", {"a": yes, "b": no, "c": no})
        inspect_log(f"set/{task}-two.eval", task, "two", {"a": yes, "b": yes, "c": no})


def lm_eval_logs():
    answers = ["lol", "lol", "l", "no"]
    documents = [
        {"question": f"q{n}", "answer": a, "options": ["a", "b"], "gold": n % 2}
        for n, a in enumerate(answers)
    ]
    Path("documents.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
    common = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "documents.jsonl"}},
        "test_split": "test",
        "doc_to_text": "{{question}}",
    }
    first_letter = [{"function": "regex", "regex_pattern": "(l)"}, {"function": "take_first"}]
    tasks = {
        "echo": {
            "output_type": "generate_until",
            "doc_to_target": "{{answer}}",
            "generation_kwargs": {"until": ["\n"]},
            "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
            "filter_list": [
                {"name": "whole", "filter": [{"function": "take_first"}]},
                {"name": "first-letter", "filter": first_letter},
            ],
        },
        "echo_choice": {
            "output_type": "multiple_choice",
            "doc_to_target": "gold",
            "doc_to_choice": "options",
            "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}, {"metric": "mcc"}],
        },
        "prose": {
            "output_type": "loglikelihood_rolling",
            "doc_to_text": "",
            "doc_to_target": "{{answer}}",
            "metric_list": [{"metric": "word_perplexity"}],
        },
    }
    Path("tasks").mkdir()
    for name, task in tasks.items():
        Path("tasks", f"{name}.yaml").write_text(json.dumps({"task": name, **common, **task}))
    command = ["-m", "lm_eval", "--model", "dummy", "--model_args", "model=dummy", "--include_path", "tasks"]
    command += ["--tasks", ",".join(tasks), "--log_samples", "--output_path", "out"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": "cache"}
    subprocess.run([sys.executable, *command], check=True, env=os.environ | offline)
    (LOGS / "lm-eval").mkdir()
    for path in Path("out").rglob("*.json*"):
        text = path.read_text().replace(f"{Path.cwd()}/", "")
        if path.suffix == ".json":
            text = json.dumps(json.loads(text) | {"pretty_env_info": ""}, indent=2)
        (LOGS / "lm-eval" / path.name).write_text(text)


if __name__ == "__main__":
    shutil.rmtree(LOGS, ignore_errors=True)
    (LOGS / "inspect" / "set").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        inspect_logs()
        lm_eval_logs()
