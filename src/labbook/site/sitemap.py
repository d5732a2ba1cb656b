"""The sitemap, dated by the ledger and not by the clock."""

import gzip
import re
from collections.abc import Iterable
from html import escape
from urllib.parse import quote

from labbook.site.sources import Source, key_of

PATH = "sitemap.xml"


def addresses_in(sitemap: bytes) -> list[str]:
    """Still escaped."""
    return re.findall("<loc>(.*?)</loc>", sitemap.decode())


def sitemaps(site_url: str, pages: Iterable[str], others: Iterable[str], updated: str) -> list[Source]:
    """A sitemap's addresses are absolute, so without `site_url` it is empty."""
    addresses = sorted({*others, *(escape(site_url + quote(url)) for url in pages)}) if site_url else []
    urls = "".join(f"<url><loc>{each}</loc><lastmod>{updated}</lastmod></url>\n" for each in addresses)
    content = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{urls}</urlset>\n'
    ).encode()
    return [
        Source.of(PATH, content),
        Source(f"{PATH}.gz", key_of(content), lambda: gzip.compress(content, mtime=0)),
    ]
