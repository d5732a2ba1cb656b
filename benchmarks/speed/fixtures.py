"""Inputs that several parts use, and how labbook's answers are read."""

from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.timing import FailedError, Sample

Counts = dict[str, list[int]]
"""Passes and trials, by group."""


def make(bench: Bench, folder: Path, job: str, *arguments: int) -> None:
    bench.driver("labbook", folder, job, *arguments, script="inputs")


def study(bench: Bench, entries: int) -> Path:
    """A notebook of this many entries, with the findings and corrections among them, committed to git."""
    shape = bench.sizes.findings, bench.sizes.corrections
    name = "study-{}-{}".format(*shape)

    def grow(folder: Path) -> None:
        make(bench, folder, "grow", entries)
        commit(bench, folder)

    return bench.fixture(
        f"{name}-{entries}", grow, bench.fixture(name, lambda f: make(bench, f, "study", *shape))
    )


def small_batches(bench: Bench) -> Path:
    def fill(folder: Path) -> None:
        bench.labbook(folder, "init")
        bench.driver("labbook", folder, "runs", 0, 0, bench.sizes.batches)
        commit(bench, folder)

    return bench.fixture(f"batches-{bench.sizes.batches}", fill)


def commit(bench: Bench, folder: Path) -> None:
    bench.run(folder, "git", "add", "--all")
    bench.run(folder, "git", "-c", "gc.auto=0", "commit", "--quiet", "--message", "Add entries")
    bench.run(folder, "git", "gc", "--quiet")


def signing_repository(bench: Bench, folder: Path) -> Path:
    """Git signs with an Ed25519 SSH key, as labbook does."""
    bench.run(folder, "git", "init", "--quiet")
    bench.run(folder, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", ".git/key")
    (folder / ".git/signers").write_text(f"* {(folder / '.git/key.pub').read_text()}")
    settings = {
        "gpg.format": "ssh",
        "gpg.ssh.allowedSignersFile": ".git/signers",
        "user.signingKey": ".git/key",
        "commit.gpgSign": "true",
        "gc.auto": "0",
    }
    for name, value in settings.items():
        bench.run(folder, "git", "config", name, value)
    return folder


def write_trials(path: Path, model: str, trials: range, passed: str = "true") -> Path:
    path.write_text("model,trial,passed\n" + "".join(f"{model},{trial},{passed}\n" for trial in trials))
    return path


def rate_query(table: str, group: str = "model", outcome: str = "passed") -> list[str]:
    return ["sql", "--json", f"SELECT {group} AS name, rate({outcome}) AS rate FROM {table} GROUP BY ALL"]


def counts_in(sample: Sample) -> Counts:
    """From the answer to `rate_query`."""
    rates = {row["name"]: row["rate"] for row in sample.answer if row["rate"]["n"]}
    if not all(rate["low"] <= rate["k"] / rate["n"] <= rate["high"] for rate in rates.values()):
        raise FailedError(f"labbook gave a rate outside its interval: {rates}")
    return {name: [rate["k"], rate["n"]] for name, rate in rates.items()}
