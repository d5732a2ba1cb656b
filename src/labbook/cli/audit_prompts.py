"""Putting an audit's questions to the person at the terminal."""

import shutil

import click

from labbook.audit import Answer, Question
from labbook.cli.output import is_interactive, plain, styled, warn
from labbook.errors import RefusedError

_SKIP, _QUIT = "skip", "quit"


def ask_person(question: Question) -> Answer:
    """One line answers it: a number, a label or its start, and then any reason."""
    warn(styled(f"\nTranscript {question.number:,} of {question.of:,}", bold=True))
    # The margin keeps a transcript from passing its text off as labbook's own.
    text = "\n".join(f"| {plain(line)}" for line in question.transcript.replace("\r\n", "\n").split("\n"))
    columns, lines = shutil.get_terminal_size()
    if is_interactive() and text.count("\n") + len(text) // columns > lines:
        click.echo_via_pager(text)
    warn(text)
    warn(styled("\nRubric:", bold=True), question.rubric)
    numbered = not any(choice[:1].isdigit() for choice in question.choices)
    offered = [f"{n} {choice}" if numbered else choice for n, choice in enumerate(question.choices, 1)]
    warn(f"Answer {', '.join(offered)}, {_SKIP} or {_QUIT}. A reason may follow on the same line.")
    while True:
        try:
            line: str = click.prompt("Label", err=True)
        except click.Abort:
            if is_interactive():
                raise
            raise RefusedError(
                "The answers ran out, so nothing was signed; those so far are kept. Run it in a terminal, "
                "or label with --truth FILE or --claude."
            ) from None
        if answer := _understood(line.strip(), question.choices, numbered):
            return answer
        warn("That names no one answer. Try again.")


def _understood(line: str, choices: tuple[str, ...], numbered: bool) -> Answer | None:
    for choice in sorted(choices, key=len, reverse=True):
        if f"{line} ".startswith(f"{choice} "):
            return Answer(choice, line[len(choice) :].strip())
    word, _, reason = line.partition(" ")
    word = word.rstrip(":,").lower()
    if numbered and word.isdecimal():
        fitting = [choice for number, choice in enumerate(choices, 1) if str(number) == word]
    else:
        fitting = [c for c in (*choices, _SKIP, _QUIT) if word.isalpha() and c.lower().startswith(word)]
    if len(fitting) != 1:
        return None
    if fitting[0] in choices:
        return Answer(fitting[0], reason.strip())
    if fitting[0] == _QUIT:
        raise click.Abort
    return Answer(None, reason.strip())
