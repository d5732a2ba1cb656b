"""The start and the end of a stream of any length, in bounded memory."""

import re

from labbook.receipts.masking import Mask

HEAD_BYTES = 250_000
TAIL_BYTES = 750_000
_LONGEST_WORD = 4096


class Excerpt:
    """Takes bytes whose secrets are masked already, since a cut could otherwise leave half of one."""

    def __init__(self) -> None:
        self.size = 0
        self._kept = bytearray()

    def add(self, content: bytes) -> None:
        self.size += len(content)
        self._kept += content
        if len(self._kept) > HEAD_BYTES + 2 * TAIL_BYTES:
            del self._kept[HEAD_BYTES:-TAIL_BYTES]

    def stored(self, mask: Mask) -> tuple[bytes, int]:
        """What to store, and how many bytes that leaves out."""
        if self.size <= HEAD_BYTES + TAIL_BYTES:
            return mask.content(bytes(self._kept)), 0
        # Half a path would not be recognised as one, so each cut moves to the edge of a word.
        head = _from_next_word(bytes(self._kept[:HEAD_BYTES][::-1]))[::-1]
        tail = _from_next_word(bytes(self._kept[-TAIL_BYTES:]))
        omitted = self.size - len(head) - len(tail)
        return mask.content(head + f"\n[{omitted:,} bytes left out]\n".encode() + tail), omitted


def _from_next_word(content: bytes) -> bytes:
    window = content[:_LONGEST_WORD]
    edge = re.search(b"\n", window) or re.search(rb"\s", window)
    return content[edge.end() if edge else _LONGEST_WORD :]
