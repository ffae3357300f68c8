"""As much of an episode, or another list of entries, as a page holds: both its ends, and more."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from types import MappingProxyType

import msgspec
from msgspec.structs import replace

from calibrant.shared.episodes import blamed_steps
from calibrant.shared.report.pages.differences import Span
from calibrant.shared.report.pages.excerpts import LONGEST, Piece, differing, opening
from calibrant.shared.report.transcript import Entry, transcript
from calibrant.shared.rows import Row

_AT_EACH_END = 50
_IN_BETWEEN = 20
_SHORTEST, _LONGEST_ENTRY = 160, 2000
_IMAGE_CHARACTERS = 200_000
# An SVG is a document, and any other address would be fetched.
_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")

Differing = Mapping[int, Sequence[Span]]
"""By place, the entries that are not as in the list compared with, and their words that differ."""
_ALIKE: Differing = MappingProxyType({})


class ShownEntry(msgspec.Struct, frozen=True):
    """Without an `entry`, it stands for `left_out` entries. With one, for that many characters."""

    entry: Entry | None
    left_out: int = 0
    pieces: list[Piece] = []
    at_fault: bool = False
    differs: bool = False
    images: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """About how many characters of a page it takes, with its markup."""
        return 100 + sum(len(piece.text) for piece in self.pieces) + sum(map(len, self.images))


def shown_entries(row: Row, unlike: Differing = _ALIKE) -> list[ShownEntry]:
    return shown_list(list(transcript(row)), unlike, blamed_steps(row))


def shown_list(
    entries: Sequence[Entry],
    unlike: Differing = _ALIKE,
    blamed: Collection[int] = (),
    room: int = LONGEST,
) -> list[ShownEntry]:
    """Between its ends it keeps the first entries that are at fault, and the first that differ."""
    at_fault = [n for n, entry in enumerate(entries) if entry.step in blamed][:_IN_BETWEEN]
    notable = {*at_fault, *sorted(unlike)[:_IN_BETWEEN]}
    places = range(len(entries))
    kept = {*places[:_AT_EACH_END], *notable, *places[-_AT_EACH_END:]}
    share = _fair_share([len(entries[n].whole) for n in kept], room)
    image_room = _IMAGE_CHARACTERS
    shown = []
    for is_kept, run in groupby(places, kept.__contains__):
        if not is_kept:
            shown.append(ShownEntry(None, len(list(run))))
            continue
        for n in run:
            entry, images = entries[n], []
            for url in _images(entry):
                if len(url) <= image_room and _IMAGE.fullmatch(url):
                    image_room -= len(url)
                    images.append(url)
            most = max(share, _LONGEST_ENTRY) if n in notable or entry.kind == "state" else share
            text = entry.whole
            pieces = differing(text, unlike[n], most) if n in unlike else opening(text, most)
            shown.append(
                ShownEntry(
                    replace(entry, text="", attachments=()),
                    sum(piece.left_out for piece in pieces),
                    pieces,
                    at_fault=entry.step in blamed,
                    differs=n in unlike,
                    images=tuple(images),
                )
            )
    return shown


def _fair_share(lengths: list[int], whole: int) -> int:
    """The most characters that an entry keeps. What the short ones leave goes to the long."""
    room = whole
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return max(share, _SHORTEST)
        room -= length
    return whole


def _images(entry: Entry) -> Iterator[str]:
    return (str((part.get("image_url") or {}).get("url", "")) for part in entry.attachments)


def shown_whole(entry: Entry) -> ShownEntry:
    """With nothing cut or folded."""
    images = tuple(filter(_IMAGE.fullmatch, _images(entry)))
    return ShownEntry(entry, pieces=[Piece(entry.whole)], images=images)
