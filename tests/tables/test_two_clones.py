"""Random work on two clones, against a model that shares no code with labbook."""

import os
import shlex
import shutil
import tempfile
from collections import Counter, namedtuple
from dataclasses import dataclass, field
from itertools import combinations, count
from pathlib import Path

import pytest
from hypothesis import event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import labbook
from labbook.errors import ContestedError, RefusedError

LONG = bool(os.environ.get("LABBOOK_LONG_TESTS"))
Trial = namedtuple("Trial", "id passed crashed stamp")
Version = namedtuple("Version", "row trial entry")


@dataclass(eq=False)
class Entry:
    knows: frozenset
    id: str = ""
    file: "Entry | None" = None
    versions: list = field(default_factory=list)
    retires: list = field(default_factory=list)
    grades: dict = field(default_factory=dict)
    invalidates: set = field(default_factory=set)
    condition: object = None
    overturns: list = field(default_factory=list)
    reinstates: list = field(default_factory=list)


def latest(entries):
    return [entry for entry in entries if not any(entry in other.knows for other in entries)]


def concurrent(one, other):
    return one not in other.knows and other not in one.knows


def replaced_by(entry):
    return {
        earlier for target in entry.overturns if target.file for earlier in (target, *replaced_by(target))
    }


class Model:
    def __init__(self, entries):
        self.standing, self.conflict = [], False
        for entry in entries:
            rulings = latest([other for other in entries if entry in other.overturns + other.reinstates])
            verdicts = {entry in ruling.overturns for ruling in rulings}
            self.conflict |= len(verdicts) == 2
            self.standing += [entry] * (verdicts != {True})
        retired = [version for entry in self.standing for version in entry.retires]
        self.versions = [v for entry in self.standing for v in entry.versions if v not in retired]
        self.valid = [v for v in self.versions if not (v.trial.crashed or self.invalidations(v))]
        self.rows = sorted(v.trial._replace(passed=self.grade(v)) for v in self.valid)
        self.waiting = sorted({v.trial.id for v in self.versions} - {v.trial.id for v in self.valid})
        for seen in (
            [v.trial.id for v in self.valid],
            [v.row for v in self.versions],
            [v.trial for v in self.versions],
        ):
            self.conflict |= any(times > 1 for times in Counter(seen).values())
        for version in self.versions:
            self.grade(version)
        rows = {v.row for v in self.versions}
        self.gone_corrected = {
            v.trial
            for v in retired
            if v.row not in rows
            and v.entry in self.standing
            and any(v.row in (*entry.grades, *entry.invalidates) for entry in self.standing)
        }
        runs = [entry for entry in self.standing if entry.file]
        for one, other in combinations(runs, 2):
            rivals = one.file is other.file or replaced_by(one) & replaced_by(other)
            self.conflict |= bool(rivals) and concurrent(one, other)
            self.conflict |= one in replaced_by(other) or other in replaced_by(one)
        self.conflict |= any(run.file not in runs for run in runs)

    def invalidations(self, version):
        return [entry for entry in self.standing if version.row in entry.invalidates]

    def grade(self, version):
        writers = latest([entry for entry in self.standing if version.row in entry.grades])
        grades = {entry.grades[version.row] for entry in writers}
        self.conflict |= len(grades) > 1
        return grades.pop() if grades else version.trial.passed


clones = st.sampled_from([0, 1])
picks = st.integers(0, 50)
outcomes = st.dictionaries(
    st.integers(0, 9), st.tuples(st.booleans(), st.sampled_from([False, False, True])), min_size=1, max_size=3
)


class TwoClones(RuleBasedStateMachine):
    def __init__(self, merge, cli):
        super().__init__()
        self.merge_files, self.cli = merge, cli
        self.folder, self.stamps = Path(tempfile.mkdtemp()), count()
        self.books, self.entries = [labbook.init(self.folder / "0")], [[]]
        self.add_file(0, self.trials({0: (True, False), 1: (False, False), 2: (False, True)}))
        self.books.append(labbook.open(shutil.copytree(self.folder / "0", self.folder / "1")))
        self.entries.append(list(self.entries[0]))

    def teardown(self):
        shutil.rmtree(self.folder)

    def trials(self, outcomes):
        return [Trial(id, passed, crashed, next(self.stamps)) for id, (passed, crashed) in outcomes.items()]

    def new(self, clone, **fields):
        return Entry(frozenset(self.entries[clone]), **fields)

    def pick(self, clone, number, wanted=lambda entry: entry.file):
        entries = [entry for entry in self.entries[clone] if wanted(entry)]
        return entries[number % len(entries)] if entries else None

    def attempt(self, clone, entry, operation):
        """In an uncontested table, exactly those entries are signed that leave it so."""
        before, after = Model(self.entries[clone]), Model([*self.entries[clone], entry])
        is_wrong = after.conflict or any(v.trial in after.gone_corrected for v in entry.versions)
        try:
            entry.id = operation(self.books[clone]).id
            self.entries[clone].append(entry)
        except (RefusedError, ContestedError):
            assert before.conflict or is_wrong
        else:
            assert before.conflict or not is_wrong
        self.compare(clone)

    def compare(self, clone):
        book, model = self.books[clone], Model(self.entries[clone])
        if model.conflict:
            event("contested")
            with pytest.raises(ContestedError):
                book.query("FROM runs")
            return
        assert list(book.query("SELECT id, passed, crashed, stamp FROM runs ORDER BY id").rows) == model.rows
        assert [id for (id,) in book.query("SELECT id FROM invalid.runs ORDER BY id").rows] == model.waiting
        counts, settled = (
            book.table("runs").counts,
            len(model.versions) - len(model.valid) - len(model.waiting),
        )
        assert (counts.valid, counts.invalid, counts.settled) == (
            len(model.rows),
            len(model.waiting),
            settled,
        )

    def add_file(self, clone, trials, overturns=()):
        entry = self.new(clone, overturns=list(overturns))
        entry.file, entry.versions = entry, [Version(object(), trial, entry) for trial in trials]
        options = {"key": "id", "invalid_when": "crashed", "overturns": [target.id for target in overturns]}
        self.attempt(clone, entry, lambda book: book.record(trials, "runs", **options))

    @rule(clone=clones, outcomes=outcomes)
    def record(self, clone, outcomes):
        self.add_file(clone, self.trials(outcomes))

    @rule(clone=clones, source=clones, pick=picks)
    def record_again(self, clone, source, pick):
        self.add_file(clone, [v.trial for v in self.pick(source, pick, lambda e: e.versions).versions])

    @rule(clone=clones, outcomes=outcomes, pick=picks)
    def replace(self, clone, outcomes, pick):
        standing = Model(self.entries[clone]).standing
        if target := self.pick(clone, pick, lambda entry: entry.file and entry in standing):
            self.add_file(clone, self.trials(outcomes), [target])

    @rule(clone=clones, pick=picks, outcomes=outcomes, dropped=st.integers(0, 9))
    def update(self, clone, pick, outcomes, dropped):
        model, target = Model(self.entries[clone]), self.pick(clone, pick)
        earlier = [v for v in model.versions if v.entry.file is target.file]
        by_id = {v.trial.id: v for v in earlier}
        if model.conflict or not earlier or len(by_id) < len(earlier):
            return
        entry, fresh = self.new(clone, file=target.file), self.trials(outcomes)
        entry.retires = [v for v in earlier if v.trial.id in (*outcomes, dropped)]
        for trial in fresh:
            old = by_id.get(trial.id)
            if old and (reasons := model.invalidations(old)):
                is_same_trial = any(reason.condition(trial) for reason in reasons)
            else:
                is_same_trial = old and (trial.crashed or not old.trial.crashed)
            entry.versions.append(Version(old.row if is_same_trial else object(), trial, entry))
        file = fresh + [v.trial for v in earlier if v not in entry.retires]
        self.attempt(clone, entry, lambda book: book.record(file, "runs", update=target.id))

    @rule(clone=clones, pick=picks, passed=st.booleans())
    def regrade(self, clone, pick, passed):
        valid = Model(self.entries[clone]).valid
        if valid:
            version = valid[pick % min(len(valid), 2)]
            grades = [{"stamp": version.trial.stamp, "passed": passed}]
            entry = self.new(clone, grades={version.row: passed})
            self.attempt(clone, entry, lambda book: book.regrade(grades, "runs", on="stamp"))

    @rule(clone=clones, pick=picks, column=st.sampled_from(["id", "stamp"]))
    def invalidate(self, clone, pick, column):
        if valid := Model(self.entries[clone]).valid:
            value = getattr(valid[pick % len(valid)].trial, column)
            entry = self.new(clone, condition=lambda trial: getattr(trial, column) == value)
            entry.invalidates = {v.row for v in valid if entry.condition(v.trial)}
            self.attempt(clone, entry, lambda book: book.invalidate("runs", f"{column} = {value}"))

    @rule(clone=clones, pick=picks)
    def overturn(self, clone, pick):
        standing = Model(self.entries[clone]).standing
        if target := self.pick(
            clone, pick, lambda e: e in standing and (e.file or e.grades or e.invalidates)
        ):
            entry = self.new(clone, overturns=[target])
            self.attempt(clone, entry, lambda book: book.new_entry("Wrong", overturns=target.id))

    @rule(clone=clones, pick=picks)
    def reinstate(self, clone, pick):
        standing = Model(self.entries[clone]).standing
        if target := self.pick(clone, pick, lambda entry: entry not in standing):
            entry = self.new(clone, reinstates=[target])
            self.attempt(clone, entry, lambda book: book.new_entry("Right", reinstates=target.id))

    @rule(clone=clones, both_ways=st.booleans(), side=st.sampled_from([None, 0, 1]))
    def merge(self, clone, both_ways, side):
        for into in (clone, 1 - clone)[: 1 + both_ways]:
            self.merge_files(self.books[into], self.books[1 - into])
            self.entries[into] += [
                entry for entry in self.entries[1 - into] if entry not in self.entries[into]
            ]
            self.compare(into)
        if both_ways:
            assert self.books[0].table("runs") == self.books[1].table("runs")
        while side is not None and (contests := self.books[clone].table("runs").contests):
            self.settle(clone, [c for c in contests[0].commands if "entry new" in c][-side])

    def settle(self, clone, command):
        book = self.books[clone]
        signed = self.cli("-C", book.root, *shlex.split(command)[1:], "--json").json
        entry = self.new(clone, id=signed["id"])
        for link in signed["links"]:
            target = next(known for known in self.entries[clone] if known.id == link["target"])
            (entry.reinstates if link["type"] == "reinstates" else entry.overturns).append(target)
        self.entries[clone].append(entry)
        self.compare(clone)


def test_two_clones_agree_with_the_model_and_count_nothing_twice(merge, cli, any_size):
    effort = settings(max_examples=100 if LONG else 6, stateful_step_count=40 if LONG else 20)
    run_state_machine_as_test(lambda: TwoClones(merge, cli), settings=effort)
