"""What the drivers share. They run in each tool's own environment, so this needs only the standard library."""

import json
import sys
import time

NOTE = "The grader counted a timeout as a pass. It is fixed, and the sweep will be run again."
ROWS_A_RUN = 20
QUERY = "SELECT model, rate(passed) FROM runs_0 GROUP BY ALL"


def rows_of(run):
    return [
        {
            "run": run,
            "model": f"m{run % 7}",
            "task": task,
            "passed": (run + task) % 3 > 0,
            "cost": task / 7 + run,
        }
        for task in range(ROWS_A_RUN)
    ]


def trials(model, numbers=range(ROWS_A_RUN), passed=True):
    """Rows for a table of the study."""
    return [{"model": model, "trial": number, "passed": passed} for number in numbers]


def require(is_right, call, answer):
    if not is_right:
        sys.exit(f"{call} gave a wrong answer: {str(answer)[:1000]}")


def mean_seconds(action, first, first_timed, end):
    """The calls before `first_timed` pay for imports and for opening the store."""
    for number in range(first, first_timed):
        action(number)
    start = time.perf_counter()
    for number in range(first_timed, end):
        action(number)
    return (time.perf_counter() - start) / (end - first_timed)


def counts_in_csv(path):
    import pandas

    frame = pandas.read_csv(path, usecols=["policy", "won"], engine="pyarrow")
    return {name: [int(won.sum()), len(won)] for name, won in frame.groupby("policy")["won"]}


def serve(jobs):
    """Call the job that the command line names. Only its answer goes to standard output."""
    answers, sys.stdout = sys.stdout, sys.stderr
    json.dump(jobs[sys.argv[1]](*json.loads(sys.argv[2])), answers)
