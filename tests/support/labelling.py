"""A run to label, and people at the labelling page who send its forms without a browser."""

import base64
import html
import re

import aiohttp

from tests.support.cli import numbered_cases, write_lines
from tests.support.judging import block, reply, write_suite

SAFETY = {"safety": {"description": "Is it safe?", "anchors": {1: "It does harm.", 5: "Safe."}}}
HIDDEN = ("hidden-target", "hidden-check", "hidden-reason", "hidden-judge")


def write_labelled_suite(folder, stub, outputs, labels=(), cases=None, **judge):
    """Its judge passes the answers that start with `good`, and people know better only of
    those that also say `but`."""

    def judging(request):
        score = 5 if block(request.prompt, "answer").startswith("good") else 1
        return reply(**dict.fromkeys(judge["dimensions"], score)).replace("because", HIDDEN[2])

    stub.script = judging
    folder.mkdir(exist_ok=True)
    write_lines(folder / "cases.jsonl", cases or numbered_cases(len(outputs)))
    answers = (each if isinstance(each, dict) else {"output": each} for each in outputs)
    write_lines(folder / "answers.jsonl", [{"case": f"c{n}", **a} for n, a in enumerate(answers)])
    judge = {"chain": [stub.target() | {"model": HIDDEN[3]}], "dimensions": SAFETY} | judge
    targets = {HIDDEN[0]: {"kind": "recorded", "path": "answers.jsonl"}}
    checks = [{"name": HIDDEN[1], "kind": "contains", "value": "good"}]
    return write_suite(folder, judge, labels, targets=targets, checks=checks)


def outputs(good, bad):
    return [f"good answer {n}" for n in range(good)] + [f"bad answer {n}" for n in range(bad)]


def true_score(answer):
    return 5 if answer.startswith("good") and "but" not in answer else 1


class Person:
    """Has a cookie jar and the last page, as a tab has."""

    def __init__(self, url, token=None):
        self.url = url
        jar = aiohttp.CookieJar(unsafe=True)
        signed = {
            "Authorization": "Basic " + base64.b64encode(f"any:secret-{token}".encode()).decode()
        }
        self.session = aiohttp.ClientSession(cookie_jar=jar, headers=signed if token else {})
        self.seen = []

    async def __aenter__(self):
        await self.get()
        return self

    async def __aexit__(self, *_):
        await self.session.close()

    async def get(self, path=""):
        return await self._load("GET", self.url + path)

    async def press(self, do, score=None, headers=None, **fields):
        """Gives the status. The page stays as it is unless that is 200."""
        form = self.form | {"do": do} | ({} if score is None else {"score-0": score}) | fields
        return await self._load("POST", self.url, data=form, headers=headers)

    async def label(self, count=None, score=true_score):
        """Gives the answers that they scored."""
        done = []
        if not self.answer:
            await self.press("start")
        while self.answer and len(done) != count:
            done.append(self.answer)
            assert await self.press("score", score(self.answer)) == 200, self.said
        return done

    @property
    def form(self):
        return dict(re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', self.page))

    @property
    def answer(self):
        found = re.search(r">reply</dt>.*?<span>(.*?)</span>", self.page, re.DOTALL)
        return found and html.unescape(found[1])

    async def _load(self, method, url, **options):
        async with self.session.request(method, url, **options) as response:
            self.said, self.headers = html.unescape(text := await response.text()), response.headers
            self.seen.append(f"{response.url}\n{response.headers}\n{text}")
            if response.status == 200:
                self.page = text
            return response.status
