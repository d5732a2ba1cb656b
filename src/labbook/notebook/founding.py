"""Lays out a new notebook and signs its first record."""

import os
import shutil
import subprocess
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger import record as records
from labbook.ledger.effects import Found
from labbook.ledger.record import Wording, now
from labbook.notebook.base import NotebookBase
from labbook.notebook.draft import Draft
from labbook.notebook.message import Message
from labbook.notebook.signers import own_profile

# Two clones may each sign a new wording. Git then keeps both texts, and labbook shows the disagreement.
_NEVER_CONFLICT = (
    "# Working copies never stop a merge; `labbook status` shows any disagreement.\n* merge=union\n"
)


def found(book: NotebookBase, *, title: str | None, open: bool, workflow: bool) -> None:
    from labbook.site.scaffold import write_site_files

    root = book.root
    if root.exists() and not root.is_dir():
        raise RefusedError(f"{root} is a file. Name a folder for the notebook.")
    _refuse_existing(book)
    message = Message.of({"title": title or root.name or "Notebook"})
    signer = book._signer
    book._ledger.create()
    with book._ledger.lock():
        _refuse_existing(book)
        for name in ("entries", "findings", "queries"):
            (root / name).mkdir(exist_ok=True)
            if not (attributes := root / name / ".gitattributes").exists():
                attributes.write_text(_NEVER_CONFLICT)
        _ensure_repository(root)
        write_site_files(root, title=message.title or "", workflow=workflow)
        draft = Draft(book, message)
        wording = Wording(name=f"{message.date}-notebook", title=message.title or "")
        record = records.Record(
            format=records.FORMAT,
            notebook=os.urandom(16).hex(),
            parents=(),
            nonce=os.urandom(16).hex(),
            signer=signer.key,
            kind="key",
            date=message.date,
            recorded_at=now(),
            text=draft.put_json(wording),
            effects=(Found(open=open, details=draft.put_json(own_profile(root))),),
        )
        book._ledger.append(record, signer.sign(records.encode(record)), draft.staged, wording)


def _refuse_existing(book: NotebookBase) -> None:
    if any((book.root / "ledger" / "records").glob("*")):
        raise RefusedError(
            f"{book.root} is a notebook already. See `labbook status`, or name another folder."
        )


def _ensure_repository(root: Path) -> None:
    """A notebook works without git, if that is not installed."""
    if shutil.which("git") and not any((folder / ".git").exists() for folder in (root, *root.parents)):
        done = subprocess.run(["git", "init", "--quiet"], cwd=root, capture_output=True, text=True)
        if done.returncode:
            raise RefusedError(
                f"`git init` failed in {root}: {done.stderr.strip()}. Mend that and run again."
            )
