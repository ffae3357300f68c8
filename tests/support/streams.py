"""Each model API's plain reply, and the events that it sends for the same reply when it streams."""

import json

from tests.support.providers import Streamed

RESPONSES_USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 80, "cache_write_tokens": 0},
    "output_tokens": 50,
    "output_tokens_details": {"reasoning_tokens": 40},
    "total_tokens": 150,
}


def response(*output, status="completed", **fields):
    """A reply of the Responses API. Text stands for a message."""
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1.0,
        "model": "gpt-dated",
        "status": status,
        "output": [output_message(item) if isinstance(item, str) else item for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": RESPONSES_USAGE,
        **fields,
    }


def output_message(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return message | {"content": content} | fields


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text or ""), 3)]


def sse(event):
    """An event on the wire. It has a name if it has a `type`, as Anthropic's and OpenAI's do."""
    if not isinstance(event, dict):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def streamed(events, then="end"):
    return Streamed(parts=[sse(event) for event in events], then=then)


DONE = b"data: [DONE]\n\n"


def chunk(delta=None, finish=None, **fields):
    choices = [{"index": 0, "delta": delta or {}, "finish_reason": finish}]
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
    return head | {"model": "stub-model", "choices": choices} | fields


def completion_events(reply):
    [choice] = reply["choices"]
    message = choice["message"]
    yield chunk({"role": "assistant", "content": ""})
    for field in ("reasoning_content", "content", "refusal"):
        yield from (chunk({field: piece}) for piece in pieces(message.get(field)))
    for detail in message.get("reasoning_details", ()):
        head = {key: detail[key] for key in ("type", "index")}
        for piece in pieces(detail.get("text")):
            yield chunk({"reasoning_details": [head | {"text": piece}]})
        yield chunk({"reasoning_details": [{k: v for k, v in detail.items() if k != "text"}]})
    for index, call in enumerate(message.get("tool_calls", ())):
        named = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield chunk({"tool_calls": [named]})
        for piece in pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk(finish=choice["finish_reason"])
    yield chunk(choices=[], usage=reply["usage"])
    yield DONE


def response_events(reply):
    def events():
        begun = reply | {"status": "in_progress", "output": [], "usage": None}
        yield "created", {"response": begun | {"error": None, "incomplete_details": None}}
        for index, item in enumerate(reply["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {"message": {"content": []}, "function_call": {"arguments": ""}}
            yield "output_item.added", at | {"item": item | blank.get(item["type"], {})}
            for part in item.get("content", ()):
                inside = at | {"content_index": 0}
                field = "text" if "text" in part else "refusal"
                yield "content_part.added", inside | {"part": part | {field: ""}}
                for piece in pieces(part[field]):
                    yield f"{part['type']}.delta", inside | {"delta": piece, "logprobs": []}
            for piece in pieces(item.get("arguments")):
                yield "function_call_arguments.delta", at | {"delta": piece}
            yield "output_item.done", at | {"item": item}
        yield reply["status"], {"response": reply}

    for number, (kind, fields) in enumerate(events()):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def deltas_of(block):
    """What one of Anthropic's blocks lacks at its start, and the deltas that bring it."""
    if "input" in block:
        kind, field, blank = "input_json", "partial_json", {"input": {}}
        text = json.dumps(block["input"]) if block["input"] else ""
    elif (kind := block["type"]) in ("text", "thinking"):
        field, text, blank = kind, block[kind], {kind: ""}
    else:
        return {}, []
    deltas = [{"type": f"{kind}_delta", field: piece} for piece in ["", *pieces(text)]]
    if "signature" in block:
        blank["signature"] = ""
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    for citation in block.get("citations", ()):
        blank["citations"] = []
        deltas.append({"type": "citations_delta", "citation": citation})
    return blank, deltas


def message_events(reply):
    begun = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": reply | begun}
    yield {"type": "ping"}
    for index, block in enumerate(reply["content"]):
        blank, deltas = deltas_of(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": reply["usage"]["output_tokens"], "input_tokens": None}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def content_events(reply):
    [candidate] = reply["candidates"]
    so_far = {"promptTokenCount": reply["usageMetadata"]["promptTokenCount"]}
    for part in candidate["content"]["parts"]:
        for each in [part | {"text": piece} for piece in pieces(part.get("text"))] or [part]:
            content = {"role": "model", "parts": [each]}
            yield reply | {"candidates": [{"content": content}], "usageMetadata": so_far}
    yield reply | {"candidates": [{"finishReason": candidate["finishReason"]}]}


def events_of(reply):
    if "choices" in reply:
        return list(completion_events(reply))
    if "output" in reply:
        return list(response_events(reply))
    return list(content_events(reply) if "candidates" in reply else message_events(reply))


def as_asked(request, reply):
    """The reply, as a stream if the request asks for one."""
    wanted = request.body.get("stream") or "alt=sse" in request.path
    return streamed(events_of(reply)) if wanted else reply
