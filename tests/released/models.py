"""Stand-ins for the paid APIs that the suites call: targets that add two numbers, and judges."""

import json
import re

from tests.support.judging import block, reply
from tests.support.providers import StubServer, completion, embeddings, error
from tests.support.servers import eventually
from tests.support.streams import as_asked, response

_SUM = re.compile(r"What is (\d+) \+ (\d+)\?")


class Models(StubServer):
    """Faults are set by a question's first number. `allowed` holds back a model's later calls."""

    def __init__(self):
        super().__init__(self._answer)
        self.reset()

    def reset(self, wrong=(), failing=(), allowed=(), finishing=()):
        self.requests.clear()
        self.wrong, self.failing = wrong, failing
        self.allowed, self.finishing = dict(allowed), dict(finishing)

    def sent(self):
        """The path and body of each request, in an order that does not depend on timing."""
        return sorted(f"{r.path} {json.dumps(r.body, sort_keys=True)}" for r in self.requests)

    def calls(self, model):
        return [request for request in self.requests if request.body.get("model") == model]

    def asked(self, model):
        """The first number of each question that the model was sent, in that order."""
        return [_terms(request)[0] for request in self.calls(model)]

    async def _answer(self, request):
        model = request.body.get("model", "")
        nth = len(self.calls(model))
        await eventually(lambda: nth <= self.allowed.get(model, nth), 120)
        if request.path.endswith("/embeddings"):
            return embeddings(request)
        if model.startswith("judge"):
            return _scores(block(request.prompt, "answer"), *_terms(request))
        first, second = _terms(request)
        if first in self.failing:
            return error(503)
        if first in self.finishing:
            return completion("", finish=self.finishing[first])
        wrong = first in self.wrong or (model == "weak" and first % 2)
        manner = "Obviously" if model == "weak" and first % 3 else "Gladly"
        total = first + second + (100 if wrong else 0)
        text = f"{manner}. I use addition.\nTOTAL: {total}"
        return as_asked(request, _in_dialect(request.path, model, text))


def _terms(request):
    return tuple(map(int, _SUM.findall(str(request.body))[-1]))


def _scores(answer, first, second):
    """It is wrong about the tone of one label, so that its kappa is neither 0 nor 1."""
    polite = "Gladly" in answer or first == 20
    return reply(tone=5 if polite else 1, right=4 if answer.endswith(f" {first + second}") else 2)


def _in_dialect(path, model, text):
    if path.endswith("/messages"):
        content, usage = [{"type": "text", "text": text}], {"input_tokens": 9, "output_tokens": 4}
        return {"model": model, "content": content, "stop_reason": "end_turn", "usage": usage}
    if path.endswith(":generateContent"):
        candidate = {"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 8, "candidatesTokenCount": 3, "totalTokenCount": 11}
        return {"candidates": [candidate], "usageMetadata": usage}
    if path.endswith("/responses"):
        return response(text, model=model)
    if path == "/agent":
        return {"reply": {"text": text, "tokens": {"input": 7, "output": 2}, "by": "web-model"}}
    return completion(text, model=model)
