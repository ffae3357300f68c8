"""The images, sounds and files in a message, for the APIs that want their type and data apart."""

import mimetypes
import re
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from calibrant.shared.conversation import Part
from calibrant.shared.providers.history.turns import unsendable


class Media(NamedTuple):
    type: str | None
    data: str = ""
    """In base64. Without it there is a `url`, which the provider fetches."""
    url: str = ""


def media_of(part: Part) -> Media:
    """Raises `CallFailed`."""
    if part["type"] == "image_url":
        url = image_url(part)
        if url.startswith("data:"):
            return _embedded(url)
        return Media(mimetypes.guess_type(re.split("[?#]", url)[0])[0], url=url)
    given = part[part["type"]]
    if part["type"] == "input_audio":
        if not all(given.get(key) and isinstance(given[key], str) for key in ("data", "format")):
            raise unsendable("a part `input_audio` needs `data` and `format`")
        return Media(f"audio/{given['format']}", given["data"])
    if not (isinstance(data := given.get("file_data"), str) and data):
        raise unsendable("a part `file` needs `file_data`, as only OpenAI knows a `file_id`")
    if data.startswith("data:"):
        return _embedded(data)
    if kind := mimetypes.guess_type(str(given.get("filename")))[0]:
        return Media(kind, data)
    raise unsendable("a part `file` needs a `data:` URL, or a `filename` that tells its type")


def image_url(part: Part) -> str:
    url: str = part["image_url"]["url"]
    if not re.match(r"data:|\w+://", url):
        raise unsendable("an image needs a `data:` URL or an address, as no file is read for it")
    return url


def _embedded(url: str) -> Media:
    head, _, data = url.removeprefix("data:").partition(",")
    kind, *options = head.lower().split(";")
    if not (kind and data):
        raise unsendable("a `data:` URL needs a type and data, as in `data:image/png;base64,…`")
    if "base64" not in options:
        data = b64encode(unquote_to_bytes(data)).decode()
    return Media("image/jpeg" if kind == "image/jpg" else kind, data)
