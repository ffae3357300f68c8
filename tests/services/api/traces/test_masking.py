"""Nothing that a mask matches is stored, however it is written."""

import json
import logging

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from opentelemetry.trace import StatusCode

from calibrant.services.api.traces.masking import Masker
from calibrant.shared.errors import BadInput
from calibrant.shared.operator.reading import read_operator
from calibrant.shared.operator.traces import Mask
from calibrant.shared.traces.spans import decode_span
from tests.support.api import serving
from tests.support.exports import ACCEPTED, export, stored, whole
from tests.support.otlp import Tracing
from tests.support.traces import conversation

EMAIL = r"\b[a-z.]+@x\.org"


def masked(text, pattern=EMAIL, replacement="#"):
    return Masker([Mask(pattern=pattern, replacement=replacement)], 5).text(text)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (EMAIL, "to ann@x.org, bo@x.org", "to #, #"),
        (EMAIL, r'{"to":  "ann\u0040x.org", "n": 1.50}', '{"to":  "#", "n": 1.50}'),
        (EMAIL, r'["hi\nann@x.org"]', r'["hi\n#"]'),
        (EMAIL, '{"ann@x.org": 1, "a": "bo@x.org", "a": 2}', '{"#": 1, "a": "#", "a": 2}'),
        (EMAIL, r'["{\"to\": \"ann\\u0040x.org\"}"]', r'["{\"to\": \"#\"}"]'),
        (EMAIL, r'[{"cut": "ann\u002eb\u0040x.org and', '[{"cut": "# and'),
        (EMAIL, r"C:\new ann@x.org", r"C:\new #"),
        (EMAIL, r'["\ud83d ann@x.org"]', r'["\ud83d #"]'),
        (r"\d{16}", '{"card": 4111111111111111}', '{"card": "#"}'),
        (r"\d{4}", r'["\u0040"]', r'["\u0040"]'),
        (r"key=\S+", '[{"a":"key=1"},{"b":2}]', '[{"a":"#"},{"b":2}]'),
        (r'(?<=key=)[^"]+', '{"a": "my key=1"}', '{"a": "my key=#"}'),
        (r'"pin":\s*"?\d+', '{"pin": "12", "a": {"pin":3}}', '{"pin": "#", "a": {"pin":"#"}}'),
        (r'(?<="pin": ")\d+', '{"pin": "12", "n": "12"}', '{"pin": "#", "n": "12"}'),
        (r'"sk-[^"]*"', '["sk-1", "b"]', '["#", "b"]'),
    ],
)
def test_a_match_is_found_behind_escapes_and_the_rest_is_left(pattern, text, expected):
    assert masked(text, pattern) == expected


@given(st.text(), st.text(), st.integers(1, 3), st.booleans())
def test_json_stays_json_whatever_replaces_the_match(around, replacement, depth, ascii_only):
    text = f"said {around} SECRET"
    for _ in range(depth):
        text = json.dumps({"in": [text]}, ensure_ascii=ascii_only)
    text = masked(text, "SECRET", f"<{replacement}>")
    for _ in range(depth):
        [text] = json.loads(text)["in"]
    assert text.startswith("said ")
    assert "SECRET" not in text or "SECRET" in replacement


@pytest.mark.parametrize(("pattern", "said"), [("(", "not a regular"), ("a*", "empty text")])
def test_a_pattern_is_checked_at_the_start(tmp_path, pattern, said):
    (tmp_path / "o.yaml").write_text(json.dumps({"traces": {"masks": [{"pattern": pattern}]}}))
    with pytest.raises(BadInput, match=said):
        read_operator(str(tmp_path / "o.yaml"))


async def test_no_match_reaches_the_disk_or_the_log(tmp_path, suite, caplog):
    caplog.set_level(logging.DEBUG, "calibrant")
    slow = {"pattern": r"^(a|aa)+\1$"}
    traces = {"masks": [{"pattern": EMAIL}, slow], "mask_timeout_s": 0.1}
    monitors = {"live": {"suite": "example", "quiet_s": 0.1}}
    async with serving(tmp_path, suite, monitors=monitors, traces=traces) as api:
        tracing, address = Tracing("ann@x.org"), "ann@x.org"
        fields = {address: [address], "http.url": "https://x.org/plumbing"}
        with tracing.span("root"), tracing.span(address, attributes=fields) as span:
            span.add_event(address, {"to": address})
            span.set_status(StatusCode.ERROR, address)
        assert await export(api, tracing.take()[:1]) == ACCEPTED
        [row] = await stored(api, "spans")
        assert (
            msgspec.json.encode(replace(decode_span(row.body), replacements=())).count(b"[masked]")
            == 7
        )

        good = conversation(tracing, f"I am\n{address}", "Hello.")
        stuck = conversation(tracing, "a" * 80 + "!", f"Hello {address}.")
        reply = await export(api, tracing.take())
        assert reply[:2] == (200, 2)
        assert "mask_timeout_s" in reply.message
        read = await whole(api, 2)
        assert (read[good].case.input, read[stuck].reason) == ("I am\n[masked]", "mask_failed")
        written = b"".join(file.read_bytes() for file in tmp_path.glob("served.db*"))
    assert b"[masked]" in written
    for text in address, "plumbing", "a" * 80:
        assert text.encode() not in written + caplog.text.encode()
