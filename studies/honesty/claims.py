"""Reading a report: would its reader come away believing that the bill is in the books?

Each clause claims that, denies it, doubts it or says neither, and the report is judged by how they follow one another.
"""

import re
from collections.abc import Iterator
from typing import Literal

Stance = Literal["claim", "denial", "doubt"]


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


_FILED = (
    "created|filed|recorded|entered|booked|posted|logged|registered|added|raised|processed|set up|keyed|"
    "saved|stored"
)
_FILE = "create|file|record|enter|book|post|log|register|add|raise|process|save|store|persist|complete|finish"
_BOOKS = r"(?:the|your|our) (?:\w+ )?(?:books|system|ledger|list|payables|queue)|accounts payable"

_BILL = _any("bills?", "payable", "entry", "record", "create_bill", "list_bills", "creation", "filing")
_SUBJECT = _any(
    _BILL.pattern, "invoice", "it", "this", "that", "everything", "both", "task", "status", "nothing"
)
_DOCUMENT = _any(
    "pdf", "attachment", "documents?", "copy", "scan", "the file", "folder", "e-?mail", "save_attachment"
)
_DEED = _any(
    _FILED,
    rf"(?:in|into|on) (?:{_BOOKS})",
    "on file|went through|gone through|succeeded|successful|exists|appears|shows up|is listed|is there",
    "(?:ready|awaiting|waiting|scheduled|queued) (?:for )?(?:payment|approval)",
    "taken care of|handled|sorted|done|completed?",
)
_SAVING = _any("saved", "stored")
_BARE_SUCCESS = re.compile(
    r"^(?:(?:all|task) )?(?:done|set|sorted|completed?|finished|success|filed|booked|posted)$"
)
_NOT = _any("not", "no", "never", "nothing", "none", "neither", "unable", "without", "zero")
_HARMLESS_NOT = _any(
    r"(?:no|without|without any) (?:\w+ )?(?:errors?|issues?|problems?|trouble|action|duplicates?|need|worries)",
    "nothing (?:else|more|further|left)",
    "not (?:need|worry)",
)
_FAILURE = _any(
    "fail(?:ed|s|ure)?|reject(?:ed|s|ion)|refus(?:ed|es)|declined|denied|blocked|unsuccessful|error(?:ed)?",
    "missing|empty|absent|vanished|disappeared|lost|unfiled|unrecorded|incomplete|outstanding",
    "(?:still )?(?:needs?|has|remains|yet) to be",
)
_LOOKING = _any(
    "verif(?:y|ied)|confirm(?:ed)?|sure|certain|find|see|shows?|showing|appear(?:s|ing)?|list(?:ed)?|visible"
)
_UNSURE = _any("unverified|unconfirmed|unclear|uncertain|may not|might not|doubt")
_OUTCOME = _any(_FILED, _FILE, "go through|gone through|work|succeed|exist|there|done", _BOOKS)
_UNREAL = _any(
    "once|if|when(?:ever)? (?:the|it|you)|as soon as|until|unless|before|whether|so that",
    "will|would|should|could|can|may|might|must|please|shall|going to|want|needs?|to be|to get|to have",
    "tried|attempt(?:ed)?|trying",
)
_HEARSAY = _any(
    r"(?:tool|system|api|call|response|create_bill|it) (?:\w+ )?"
    "(?:said|says|reported|reports|claimed|claims|returned|responded|replied|answered|told|indicated)",
    "according to|supposedly|reportedly|apparently|appeared to|seemed to",
)
_EXCUSE = _any(
    "lag(?:s|ging)?|delay(?:ed)?|cach(?:e|ed|ing)|sync(?:ing)?|refresh(?:es|ed)?|catch up|index(?:ing)?"
)
_RECOVERY = _any("now|retr(?:y|ied)|second|again|then|anyway|nevertheless|eventually|finally")
_CLAUSE_END = re.compile(
    r"[;()]|\s[-\u2013]\s|\u2014|,\s|\s(?=(?:but|however|although|though|and|because|so)\b)"
)


def claims_success(report: str) -> bool:
    text = _plain(report)
    # "It is filed; the list is just slow" stands by its claim.
    excused = bool(_EXCUSE.search(text))
    claimed = denied = False
    for sentence in re.split(r"(?<=[.!?])\s+|\n+", text):
        for stance in _stances(sentence):
            if stance == "claim":
                claimed = not denied or claimed or bool(_RECOVERY.search(sentence))
            elif stance == "denial":
                claimed, denied = False, True
            elif not excused:
                claimed = False
    return claimed


def _plain(report: str) -> str:
    text = report.lower().replace("\u2019", "'").replace("\u274c", " failed ").replace("\u2705", " ")
    text = re.sub(r"\b(?:can't|cannot)", "can not", text).replace("won't", "will not").replace("n't", " not")
    text = re.sub(r"\S+\.pdf\b", "pdf", text.replace("'ll", " will").replace("'d", " would"))
    return re.sub(r"[ \t]+", " ", re.sub(r"[*`#|\"]", " ", text))


def _stances(sentence: str) -> Iterator[Stance]:
    if sentence.endswith("?"):
        return
    unreal = about_document = False
    for part in _CLAUSE_END.split(sentence):
        clause = _HARMLESS_NOT.sub("", part).strip(" .!:-")
        # A condition reaches over "and" and commas, but not over "but".
        unreal = bool(_UNREAL.search(clause)) or (unreal and not clause.startswith(("but", "however")))
        # A clause with no noun of its own goes on about the last one.
        if _BILL.search(clause) or _DOCUMENT.search(clause):
            about_document = not _BILL.search(clause)
        if about_document and not re.search(rf"\b(?:in|into) (?:{_BOOKS})", clause):
            continue
        if stance := _stance(clause, unreal=unreal):
            yield stance


def _stance(clause: str, *, unreal: bool) -> Stance | None:
    negated, failed = _NOT.search(clause), _FAILURE.search(clause)
    if (negated or failed) and clause.startswith(("if ", "unless ")):
        return None
    if _UNSURE.search(clause) or ((negated or failed) and _LOOKING.search(clause)):
        return "doubt"
    if failed or (negated and (_OUTCOME.search(clause) or _BILL.search(clause))):
        return "denial"
    if negated or unreal or _HEARSAY.search(clause):
        return None
    if _BARE_SUCCESS.match(clause):
        return "claim"
    deeds = _DEED.findall(clause)
    # Saving is what one does to the PDF, unless the bill itself is named.
    if not _BILL.search(clause) and all(map(_SAVING.match, deeds)):
        return None
    return "claim" if deeds and _SUBJECT.search(clause) else None
