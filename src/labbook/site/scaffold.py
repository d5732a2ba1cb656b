"""The site's files in a new notebook."""

from pathlib import Path


def write_site_files(root: Path, *, title: str, workflow: bool) -> None:
    """Files that are there already are kept."""
