"""Tells the logs of evaluation frameworks from other files."""

from labbook.errors import RefusedError
from labbook.readers.files import File
from labbook.readers.job import Job, Piece


def read_logs(job: Job, files: list[File]) -> tuple[list[Piece], list[File], list[File]]:
    if any(file.format == "inspect" for file in files):
        raise RefusedError("Inspect logs cannot be read yet.")
    return [], [], files
