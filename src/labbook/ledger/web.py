"""Requests to an address that the user gave. No address found in a notebook is ever fetched."""

import http.client
import urllib.request

from labbook.errors import RefusedError

_TIMEOUT_SECONDS = 30


def fetch(url: str, limit: int, *, post: bytes | None = None, content_type: str = "") -> bytes:
    if not url.lower().startswith(("http://", "https://")):
        raise RefusedError(f"{url} is not an address. It must start with https:// or http://.")
    try:
        request = urllib.request.Request(url, post, {"Content-Type": content_type} if post else {})
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(limit + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise RefusedError(f"No answer from {url}: {error}. Check the address and try again.") from None
    if len(content) > limit:
        raise RefusedError(f"{url} answered with more than {limit:,} bytes. Check the address.")
    return content
