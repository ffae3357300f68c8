"""A team's time with a release: what it leaves in its folder and its store before it upgrades."""

import csv
import re
import shutil
import signal

from tests.released.suites import NO_NEW_FAILURES, write_plain, write_sums
from tests.support.servers import until

RELEASE_LANE = ("run", "sums", "--target", "strong", "--lane", "release")
# However slowly a run goes, it keeps three rows open: two with the judge, and one being answered.
ANSWERED, JUDGED = 4, 2
"""How many calls had come back when a half-done run was stopped."""


class History:
    """Each run has a name, which is that of its `--out` folder too.

    By that name, `runs` has its id, `sent` what a finished run sent to the models, and `bought`
    the questions that each model answered for a half-done one.
    """

    def __init__(self, released, models):
        self._released, self._models = released, models
        self.folder = released.folder
        self.runs, self.sent, self.bought = {}, {}, {}
        write_sums(self.folder / "sums", models)
        write_plain(self.folder / "gated", models, gate=NO_NEW_FAILURES)
        write_plain(self.folder / "judged", models, judged=True)

        released("approve", "sums", "--by", "A test", expect=0)
        self._run("first", "run", "sums", "--cache", expect=3)
        self._label()
        released("lock", "sums", expect=0)
        released("calibrate", "sums", "--run", self.runs["first"], "--commit", expect=0)
        self.standing = released("gate", "sums", "--lane", "release", "--json", expect=0).json
        self._run("passed", *RELEASE_LANE, "--baseline", "first", "--subject", "app@1", expect=0)
        self._run("blocked", *RELEASE_LANE, "--baseline", "passed", wrong=[4], expect=1)
        self._run("outage", "run", "gated", failing=[3], expect=3)
        self._run("revised", "run", "gated", failing=[3], expect=3)
        self._run("revised", "run", "--resume", self.runs["revised"], expect=0)
        self._stop_half_way("interrupted", signal.SIGINT, expect=130)
        self._stop_half_way("killed", signal.SIGKILL, expect=-signal.SIGKILL)
        self.listed = released("runs", "--json", expect=0).json

    def _run(self, name, *arguments, expect, **faults):
        self._models.reset(**faults)
        done = self._released(*arguments, "--out", name, "--json", expect=expect)
        self.runs[name], self.sent[name] = done.json["run"], self._models.sent()

    def _label(self):
        self._released("labels", "export", "latest", "--size", 6, "--out", "blank.csv", expect=0)
        with (self.folder / "blank.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        with (self.folder / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
            sheet = csv.DictWriter(file, rows[0])
            sheet.writeheader()
            sheet.writerows(row | {"tone": 5 if "Gladly" in row["output"] else 1} for row in rows)
        shutil.copytree(self.folder / "sums", self.folder / "before-the-sheet")
        self._released("labels", "import", "sums", "sheet.csv", "--by", "a script", expect=0)

    def _stop_half_way(self, name, by, expect):
        """With rows that are stored, that wait for the judge, and that wait for an answer."""
        models, log = self._models, self.folder / f"{name}.log"
        models.reset(allowed={"strong": ANSWERED, "judge": JUDGED})
        process = self._released.fork(["run", "judged"], log, log)
        until(lambda: len(models.requests) == ANSWERED + JUDGED + 2, what="a held call of each")
        process.send_signal(by)
        if by == signal.SIGINT:  # It waits for the calls in flight, and stores them.
            until(lambda: "Stopping" in log.read_text(), what="the run to stop calling")
            models.allowed = {}
        assert process.wait() == expect, log.read_text()
        self.runs[name] = re.search(r"Run (\S+):", log.read_text())[1]
        came_back = slice(-1 if by == signal.SIGKILL else None)
        self.bought[name] = {model: models.asked(model)[came_back] for model in ("strong", "judge")}
