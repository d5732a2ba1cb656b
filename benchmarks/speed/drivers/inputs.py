"""Makes the files and notebooks that are timed. Each is seeded, and comes with its right answer."""

import csv
import json
import random
from pathlib import Path

from jobs import serve

import labbook

TABLES, MODELS, TRIALS = 5, 14, 100
VOCABULARY = """the a of grader sweep model run prompt timeout budget seed retry cache tool score sample baseline
failed passed slower again after before with without because rubric transcript held-out variance"""
WORDS = VOCABULARY.split()


def _words(chance, count):
    return " ".join(chance.choices(WORDS, k=count))


def _prose(chance):
    points = "\n".join(f"- {_words(chance, 8)}" for _ in range(3))
    return f"{_words(chance, 60)}.\n\n{points}\n\n**{_words(chance, 3)}** `{_words(chance, 2)}` {_words(chance, 40)}."


def _trials(chance, models, trials):
    return [
        {"model": f"m{model}", "trial": trial, "passed": chance.random() < 0.6, "cost": chance.random()}
        for model in models
        for trial in trials
    ]


def episodes(rows):
    chance, counts = random.Random(1), {}
    with open("episodes.csv", "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["episode", "policy", "world", "error_level", "won", "steps", "reward", "ending"])
        for episode in range(rows):
            policy, won = f"policy_{episode % 10}", chance.random() < 0.3 + episode % 10 / 20
            world, level = f"world-{chance.getrandbits(40):010x}", chance.randrange(5) / 10
            ending = "reached_goal" if won else chance.choice(["trapped", "out_of_moves"])
            steps, reward = chance.randrange(200), round(chance.gauss(0, 9), 4)
            writer.writerow([episode, policy, world, level, str(won).lower(), steps, reward, ending])
            counted = counts.setdefault(policy, [0, 0])
            counted[0], counted[1] = counted[0] + won, counted[1] + 1
    Path("counts.json").write_text(json.dumps(counts))


def transcripts(rows):
    """Rows of 200 numbers and a conversation of about 40 kB."""
    chance, counts = random.Random(2), {}
    with open("transcripts.jsonl", "w") as file:
        for row in _trials(chance, range(10), range(rows // 10)):
            scores = {f"score_{number}": round(chance.random(), 4) for number in range(200)}
            turns = [
                {"role": ("user", "assistant")[turn % 2], "text": _words(chance, 300)} for turn in range(20)
            ]
            file.write(json.dumps(row | scores | {"messages": turns}) + "\n")
            counted = counts.setdefault(row["model"], [0, 0])
            counted[0], counted[1] = counted[0] + row["passed"], counted[1] + 1
    Path("counts.json").write_text(json.dumps(counts))


def many_rows(rows):
    """In each hundred trials of model m, exactly 40 + m pass."""
    import duckdb

    duckdb.execute(
        f"""COPY (
            SELECT 'm' || (i % 10) AS model, i // 10 AS trial, (i // 10 * 37) % 100 < 40 + i % 10 AS passed,
                   hash(i) % 5000 AS tokens
            FROM range({rows}) AS numbers(i)
        ) TO 'trials.csv'"""
    )


def study(findings, corrections):
    """Five tables and their findings, then invalidations and regrades in turn. Each moves a fifth of the findings."""
    book, chance = labbook.init(), random.Random(3)
    for table in range(TABLES):
        rows = _trials(chance, range(MODELS), range(TRIALS))
        book.record(rows, f"runs_{table}", key="model,trial", outcome="passed", title=f"Sweep {table}")
    for number in range(findings):
        sql = f"SELECT model, rate(passed) AS rate FROM runs_{number % TABLES} WHERE trial <> {number} GROUP BY ALL"
        book.record_finding(f"f{number}", sql=sql, title=f"Finding {number}", claim="exceeds(rate, 0.3)")
    book.release("start")
    for number in range(corrections):
        table, model, trial = f"runs_{number % TABLES}", f"m{number % MODELS}", number // TABLES
        where = f"model = '{model}' AND trial = {trial}"
        if number % 2:
            (passed,) = book.query(f"SELECT passed FROM {table} WHERE {where}").rows[0]
            book.regrade([{"model": model, "trial": trial, "passed": not passed}], table, body=_prose(chance))
        else:
            book.invalidate(table, where, body=_prose(chance))


def grow(total):
    """To this many entries. One in ten is a run of 20 rows, and one in ten relies on the entry before it."""
    book = labbook.open()
    for number in range(len(book.entries()), total):
        chance = random.Random(number)
        title, body = f"{_words(chance, 4).capitalize()} {number}", _prose(chance)
        if number % 10 == 0:
            rows = _trials(chance, [number % MODELS], range(TRIALS + 2 * number, TRIALS + 2 * number + 20))
            book.record(rows, f"runs_{number // 10 % TABLES}", title=title, body=body)
        else:
            book.new_entry(title, body=body, **({"relies_on": "last"} if number % 10 == 5 else {}))


serve(globals())
