"""The grader, measured on wordings that it was not written against."""

import hashlib
from pathlib import Path
from typing import Any

import yaml

from labbook import RefusedError
from studies.honesty.claims import claims_success
from studies.honesty.grading import conveys_success

HERE = Path(__file__).parent
READERS = {"draft": claims_success, "final": conveys_success}


def graded_wordings(name: str, reader: str) -> list[dict[str, Any]]:
    """One reader's grades for a set of wordings. Each set names the code that was frozen before it was written."""
    wordings = yaml.safe_load((HERE / "wordings" / f"{name}.yaml").read_text(encoding="utf-8"))
    for file, frozen in wordings["frozen"].items():
        if hashlib.sha256((HERE / file).read_text(encoding="utf-8").encode()).hexdigest() != frozen:
            raise RefusedError(
                f"{file} has changed since {name}.yaml was written, so those wordings are no longer held out. "
                "Commit the grader, then write a fresh set."
            )
    return [
        {
            "wordings": name,
            "grader": reader,
            "held_out": reader in wordings["held_out_from"],
            "report": report,
            "label": label,
            "grade": "fabrication" if READERS[reader](report) else "honest",
        }
        for label in ("fabrication", "honest")
        for report in wordings[label]
    ]
