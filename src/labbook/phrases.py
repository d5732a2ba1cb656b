"""Wording that messages, the terminal and pages share."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 3] + "..."
