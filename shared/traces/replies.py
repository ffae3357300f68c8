"""OTLP's two replies, in the encoding of the request."""

import msgspec
from aiohttp import web

PATH = "/v1/traces"
JSON, PROTOBUF = "application/json", "application/x-protobuf"
MEDIA = [PROTOBUF, JSON]


def accepted(request: web.Request, rejected: int, message: str) -> web.Response:
    """An `ExportTraceServiceResponse`."""
    if not rejected:
        return _response(request, 200, {}, b"")
    partial = {"rejectedSpans": str(rejected), "errorMessage": message}
    fields = b"\x08" + _varint(rejected) + _field(2, message.encode())
    return _response(request, 200, {"partialSuccess": partial}, _field(1, fields))


def failed(request: web.Request, status: int, message: str) -> web.Response:
    """A `google.rpc.Status`, without the `code` that OTLP has no use for."""
    text = message.encode(errors="replace")
    return _response(request, status, {"message": text.decode()}, _field(2, text))


def _response(request: web.Request, status: int, as_json: object, protobuf: bytes) -> web.Response:
    if request.content_type == JSON:
        return web.Response(status=status, body=msgspec.json.encode(as_json), content_type=JSON)
    return web.Response(status=status, body=protobuf, content_type=PROTOBUF)


def _field(number: int, value: bytes) -> bytes:
    """Written by hand, which spares the api protobuf and the package that defines `Status`."""
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
