"""As much of an episode as a page holds: the steps at fault, and both its ends."""

import re
from collections.abc import Iterator
from itertools import groupby

import msgspec
from msgspec.structs import replace

from calibrant.shared.episodes import blamed_steps
from calibrant.shared.report.pages.excerpts import LONGEST
from calibrant.shared.report.transcript import Entry, transcript
from calibrant.shared.rows import Row

_AT_EACH_END = 50
_AT_FAULT = 20
_SHORTEST, _LONGEST_ENTRY = 160, 2000
_IMAGE_CHARACTERS = 200_000
# An SVG is a document, and any other address would be fetched.
_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")


class ShownEntry(msgspec.Struct, frozen=True):
    """Without an `entry`, it stands for `left_out` entries. With one, for that many characters."""

    entry: Entry | None
    left_out: int = 0
    at_fault: bool = False
    images: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """About how many characters of a page it takes, with its markup."""
        return 100 + len(self.entry.text if self.entry else "") + sum(map(len, self.images))


def shown_entries(row: Row) -> list[ShownEntry]:
    return list(_shown(list(transcript(row)), set(blamed_steps(row))))


def _shown(entries: list[Entry], blamed: set[int]) -> Iterator[ShownEntry]:
    at_fault = [n for n, entry in enumerate(entries) if entry.step in blamed][:_AT_FAULT]
    places = range(len(entries))
    kept = {*places[:_AT_EACH_END], *at_fault, *places[-_AT_EACH_END:]}
    share = _fair_share([len(entries[n].whole) for n in kept])
    image_room = _IMAGE_CHARACTERS
    for is_kept, run in groupby(places, kept.__contains__):
        if not is_kept:
            yield ShownEntry(None, len(list(run)))
            continue
        for n in run:
            entry, images = entries[n], []
            for url in _images(entry):
                if len(url) <= image_room and _IMAGE.fullmatch(url):
                    image_room -= len(url)
                    images.append(url)
            most = _LONGEST_ENTRY if n in at_fault or entry.kind == "state" else share
            text = entry.whole
            short = replace(entry, text=text[:most], attachments=())
            yield ShownEntry(short, max(len(text) - most, 0), entry.step in blamed, tuple(images))


def _fair_share(lengths: list[int]) -> int:
    """The most characters that an entry keeps. What the short ones leave goes to the long."""
    room = LONGEST
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return max(share, _SHORTEST)
        room -= length
    return LONGEST


def _images(entry: Entry) -> Iterator[str]:
    return (str((part.get("image_url") or {}).get("url", "")) for part in entry.attachments)


def inline_images(entry: Entry) -> list[str]:
    """Those of its images that a page can show."""
    return list(filter(_IMAGE.fullmatch, _images(entry)))
