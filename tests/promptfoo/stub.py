"""A loopback stand-in for every provider of the suites here.

A model answers with what its last message has between « and ». The model `loud` shouts it, and
`grader` passes an answer that has each word that a rubric asks it to mention.
"""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SUITES = Path(__file__).with_name("suites")
KEYS = dict.fromkeys(("STUB_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "none")
_ADDRESS = "http://127.0.0.1:9"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if body.get("model") != "grader":
            self.server.requests.append(body)
        reply = json.dumps(_reply(self.path, body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def _reply(path, body):
    if path == "/agent":
        return {"reply": {"parts": [_said(body["question"])]}}
    if "generateContent" in path:
        parts = [{"text": _said(body["contents"][-1]["parts"][0]["text"])}]
        return {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    asked = body["messages"][-1]["content"]
    asked = asked if isinstance(asked, str) else asked[0]["text"]
    text = _graded(asked) if body["model"] == "grader" else _said(asked)
    text = text.upper() if body["model"] == "loud" else text
    if path.endswith("/messages"):
        usage = {"input_tokens": 1, "output_tokens": 1}
        content = [{"type": "text", "text": text}]
        return {"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage}
    return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}


def _said(asked):
    return "".join(re.findall("«(.*?)»", asked, re.DOTALL)) or "Nothing to say."


def _graded(asked):
    def block(name):
        return "".join(
            re.findall(rf"<{name}(?:_\d+)?(?:-\w{{16}})?>(.*?)</{name}", asked, re.DOTALL)
        )

    def meets(rubric):
        answer = block("answer") + block("Output")
        wishes = re.findall(r"(NOT be true of the answer: )?Mentions (\w+)", rubric)
        return all((word in answer) != bool(negated) for negated, word in wishes)

    if rubric := block("Rubric"):
        return json.dumps({"pass": meets(rubric), "score": int(meets(rubric)), "reason": "Read."})
    scores = {
        name: {"reason": "Read.", "score": 5 if meets(criteria) else 1}
        for name, text in re.findall("^## (.+)\n(.+)", asked, re.MULTILINE)
        for criteria in [block("criterion") if "criteria" in text else text]
    }
    return json.dumps({"scores": scores})


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False) as server:
        server.requests, server.request_queue_size = [], 128
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def copy_suite(name, folder, server):
    """The path of a copy's configuration, with every provider pointed at the server."""
    config = shutil.copytree(SUITES / name, folder / name) / "promptfooconfig.yaml"
    address = f"http://127.0.0.1:{server.server_port}"
    config.write_text(config.read_text().replace(_ADDRESS, address))
    return config
