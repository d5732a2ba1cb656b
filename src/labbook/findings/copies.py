"""The working copies under findings/ and queries/. Editing one changes nothing until `finding record` signs it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from labbook.errors import RefusedError
from labbook.findings import front_matter, scaffold
from labbook.findings.definition import Definition
from labbook.findings.findings import Findings
from labbook.findings.versions import REDACTED, digest
from labbook.ledger import files
from labbook.ledger.record import IDENTIFIER

MAX_FILE_BYTES = 5_000_000
_CONFLICT = re.compile(r"^<{7} .*$", re.MULTILINE), re.compile(r"^>{7} .*$", re.MULTILINE)


class ConflictedError(RefusedError):
    """A merge left its markers in a working copy."""


class Survey(Struct, frozen=True):
    unsigned: list[str]
    """The findings whose copies say something that is not signed, new ones included."""
    missing: list[str]
    conflicted: list[str]
    unreadable: dict[str, str]
    """Why each cannot be read."""
    orphans: list[str]
    """The files under queries/ that no finding uses."""


def page_path(name: str) -> str:
    return f"findings/{name}.md"


def query_path(name: str, query: str | None) -> str:
    # A stranger may have signed the file's name.
    return f"queries/{query if query and front_matter.QUERY_FILE.fullmatch(query) else name + '.sql'}"


def checked_name(given: str) -> str:
    """Also takes the path of a working copy, as a shell completes it."""
    name = re.sub(r"\A(.*/)?(findings|queries)/|\.(md|sql)\Z", "", given)
    if not IDENTIFIER.fullmatch(name):
        like = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:63]
        raise RefusedError(
            f"{given!r} cannot name a finding. Use up to 63 lower-case letters, digits and underscores, "
            f"starting with a letter, such as {like if IDENTIFIER.fullmatch(like) else 'pass_rate'}."
        )
    return name


def read(root: Path, name: str, signed: Definition | None, given: Mapping[str, Any]) -> Definition:
    """What the copies say, with `given` fields laid over it. What is signed stands in for a missing copy."""
    page = _text(root, page_path(name))
    if page is None:
        fields: dict[str, Any] = asdict(signed) if signed else {"title": scaffold.title_for(name)}
    else:
        fields = asdict(_parsed(page, name))
    if "sql" in given:
        # New SQL goes into a file of its own: other findings may share the old one.
        fields["query"] = None
    else:
        path = query_path(name, fields.get("query"))
        sql = _text(root, path)
        if sql is None and not (signed and path == query_path(name, signed.query)):
            raise RefusedError(
                f"There is no {path}. Write the query there, give it with --sql, "
                f"or start with `labbook finding new {name}`."
            )
        fields["sql"] = signed.sql if signed and sql is None else sql
    try:
        return front_matter.definition({**fields, **given})
    except RefusedError as error:
        raise RefusedError(f"Cannot define {name}: {error}") from None


def updates(root: Path, name: str, new: Definition, findings: Findings) -> dict[str, str]:
    """The content for each copy that does not say what `new` does. Refuses to lose an unsigned edit."""
    page_file, query_file = page_path(name), query_path(name, new.query)
    page, sql, signed = _text(root, page_file), _text(root, query_file), findings.versions.signed(name)
    contents, edited = {}, []
    if page is None or _parsed(page, name) != replace(new, sql=""):
        contents[page_file] = front_matter.write(new)
        if page is not None and page != scaffold.page(name) and not _is_signed(page, name, signed):
            edited.append(page_file)
    if sql is None or sql.strip() != new.sql:
        contents[query_file] = f"{new.sql}\n"
        if sql and sql.strip() not in {each.sql for each in signed} and not _is_scaffold(sql, findings):
            edited.append(query_file)
    if edited:
        raise RefusedError(
            f"This would overwrite edits in {' and '.join(edited)} that are not signed. Make the change there "
            f"and run `labbook finding record {name}`, or move {'them' if edited[1:] else 'it'} away first."
        )
    return contents


def write(root: Path, contents: Mapping[str, str]) -> None:
    for path, content in contents.items():
        (root / path).parent.mkdir(exist_ok=True)
        files.write_whole(root / path, content.encode())


def last_signed(findings: Findings, name: str) -> Definition | None:
    if not findings.versions.exists(name):
        return None
    definition = findings.versions.standing(name).definition
    return None if definition is REDACTED else definition


def survey(root: Path, findings: Findings) -> Survey:
    found, used = Survey([], [], [], {}, []), set()
    known = findings.cache.load("findings/clean-copies", frozenset[str]) or frozenset()
    clean = set()
    for name in sorted({*findings.names(), *_listed(root, "findings", ".md")}):
        signed = last_signed(findings, name)
        paths = page_path(name), query_path(name, signed.query if signed else None)
        try:
            texts = [_text(root, path) for path in paths]
            if signed and None in texts and findings.versions.standing(name).status != "withdrawn":
                found.missing.append(name)
            state = digest(texts, signed)
            if state not in known and (signed or texts[0] is not None):
                copy = read(root, checked_name(name), signed, {})
                paths = page_path(name), query_path(name, copy.query)
                if signed is None or findings.versions.changes(signed, copy):
                    found.unsigned.append(name)
                    continue
            clean.add(state)
        except ConflictedError:
            found.conflicted.append(name)
        except RefusedError as error:
            found.unreadable[name] = str(error)
        finally:
            used.add(paths[1])
    if clean != known:
        findings.cache.save("findings/clean-copies", clean)
    queries = (f"queries/{stem}.sql" for stem in _listed(root, "queries", ".sql"))
    return replace(found, orphans=sorted(path for path in queries if path not in used))


def is_edited(root: Path, findings: Findings, name: str) -> bool:
    signed = last_signed(findings, name)
    if signed is None:
        return False
    try:
        texts = [_text(root, path) for path in (page_path(name), query_path(name, signed.query))]
        known = findings.cache.load("findings/clean-copies", frozenset[str]) or frozenset()
        return digest(texts, signed) not in known and bool(
            findings.versions.changes(signed, read(root, name, signed, {}))
        )
    except RefusedError:
        return True


def drafts(root: Path, findings: Findings) -> dict[str, Definition]:
    """Each unsigned definition that can be read, for `Findings.with_drafts`."""
    found = {}
    for name in survey(root, findings).unsigned:
        with suppress(RefusedError):  # It may be saved again at any moment.
            found[name] = read(root, name, last_signed(findings, name), {})
    return found


def restore(root: Path, findings: Findings) -> list[str]:
    """Write the missing copies, and give their paths. No file that is there is touched."""
    contents: dict[str, str] = {}
    for name in survey(root, findings).missing:
        if signed := last_signed(findings, name):
            both = {
                page_path(name): front_matter.write(signed),
                query_path(name, signed.query): f"{signed.sql}\n",
            }
            contents |= {path: content for path, content in both.items() if not (root / path).exists()}
    write(root, contents)
    return sorted(contents)


def _text(root: Path, path: str) -> str | None:
    file = root / path
    if not file.exists():
        return None
    if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
        raise RefusedError(f"{path} must be a text file of at most {MAX_FILE_BYTES // 10**6} MB.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RefusedError(f"{path} is not UTF-8. Save it as UTF-8 and try again.") from None
    if all(marker.search(text) for marker in _CONFLICT):
        raise ConflictedError(f"{path} holds the markers of a merge conflict. Edit it to say what is right.")
    return text


def _parsed(page: str, name: str) -> Definition:
    try:
        definition = front_matter.definition(front_matter.read(page))
    except RefusedError as error:
        raise RefusedError(f"{page_path(name)}: {error}") from None
    return replace(definition, query=None) if definition.query == f"{name}.sql" else definition


def _is_signed(page: str, name: str, signed: list[Definition]) -> bool:
    """Comments in the front matter are never signed, so writing the page anew would lose them."""
    lines = front_matter.split(page)[0].splitlines(keepends=True)
    if any(line.startswith("#") and line not in scaffold.HINTS for line in lines):
        return False
    return _parsed(page, name) in (replace(each, sql="") for each in signed)


def _is_scaffold(sql: str, findings: Findings) -> bool:
    source = re.search(r'^FROM "?(\w+)"?$', sql, re.MULTILINE)
    return source is not None and sql.strip() == scaffold.query_on(findings.catalog, source[1])


def _listed(root: Path, folder: str, suffix: str) -> list[str]:
    """Editors leave hidden files beside those that they have open, and a README is no finding."""
    names = (name for name in files.stamps(root / folder) if name.endswith(suffix) and name != "README.md")
    return [name.removesuffix(suffix) for name in names if not name.startswith((".", "#", "~"))]
