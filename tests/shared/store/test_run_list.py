import os
import socket

from calibrant.shared.audit.model import Audit
from calibrant.shared.store.coordination import ALL_SERVICES_LEASE
from calibrant.shared.store.pruning import prune
from calibrant.shared.store.run_list import RunFilter
from tests.support.sites import add_run

AWKWARD = 'é\0\\%_","lane":"release'


async def test_each_filter_finds_exactly_its_runs_and_counts_them_all(store):
    await add_run(store, 0, lane="release", subject="v1")
    await add_run(store, 1, "blocked", lane="release", subject="v10")
    await add_run(store, 2, gated=False, suite="other", subject=AWKWARD)
    await add_run(store, 3, "inconclusive", gated=False, lane="default", subject="release")
    await add_run(store, 4, purpose="audit")
    await add_run(store, 5, "inconclusive", purpose="calibration", lane="release-2")
    for wanted, numbers in {
        RunFilter(): "543210",
        RunFilter(suite="other"): "2",
        RunFilter(lane="release"): "10",
        RunFilter(lane="default"): "432",
        RunFilter(subject="v1"): "0",
        RunFilter(subject=AWKWARD): "2",
        RunFilter(verdict="pass"): "0",
        RunFilter(verdict="no_gate"): "2",
        RunFilter(verdict="inconclusive"): "3",
        RunFilter(verdict="audit"): "4",
        RunFilter(verdict="blocked", lane="release", suite="example"): "1",
        RunFilter(verdict="blocked", subject="v1"): "",
    }.items():
        pages = [await store.run_list.page(wanted, limit=2)]
        while pages[-1].older:
            pages.append(await store.run_list.page(wanted, limit=2, after=pages[-1].runs[-1].id))
        assert "".join(run.id[1:] for page in pages for run in page.runs) == numbers, wanted
        assert {page.total for page in pages} == {len(numbers)}
    assert (await store.run_list.page(RunFilter(), limit=9, evaluations=True)).total == 4
    assert await store.run_list.suites() == ["example", "other"]


async def test_an_unfinished_run_is_running_only_while_something_is_doing_it(store):
    async def labels():
        return list((await store.run_list.page(RunFilter(), limit=9)).labels.values())

    await add_run(store, 1, None)
    await add_run(store, 0, None, served=True)
    await store.leases.hold("api/a", "a", 60)
    await store.leases.hold("run/r1", "elsewhere/1/a", -1)
    assert await labels() == ["interrupted", "stalled"]
    await store.leases.hold("run/r1", f"{socket.gethostname()}/{os.getpid()}/b", 60)
    await store.leases.hold("reconciler", "c", 60)
    assert await labels() == ["running", "stalled"]
    await store.leases.hold(ALL_SERVICES_LEASE + "d", "d", 60)
    assert await labels() == ["running", "running"]


async def test_a_served_run_waits_for_each_service_that_it_needs_and_no_other(store):
    runs = [await add_run(store, n, None, served=True, judge=bool(n)) for n in (0, 1)]
    leases = {name: f"{name}/a" for name in ("runner", "grader", "judge", "gate")}
    leases["aggregator"] = "reconciler"
    for dead in (*leases, None):
        for name, lease in leases.items():
            await store.leases.hold(lease, name, -1 if name == dead else 60)
        for run in runs:
            waits = dead and (dead != "judge" or run.plan.judge)
            found = await store.run_list.label(run), await store.run_list.awaited(run)
            assert found == (("stalled", [dead]) if waits else ("running", []))


async def test_findings_are_pruned_with_their_run_and_no_sooner(store):
    run = await add_run(store, 0, None, purpose="audit")
    counts = {
        "cases": 1,
        "suite_cases": 1,
        "controls": {},
        "faults": (),
        "unscored": (),
        "notes": (),
    }
    audit = Audit(suite="example", run=run.id, verdict="pass", judged=False, **counts)
    await store.findings.put(run, audit)
    await store.findings.put_labels(run, labels := {"a": {"tone": 5}})
    await prune(store.database, -7200)
    assert await store.findings.get(run) == audit
    assert await store.findings.labels(run) == labels
    await prune(store.database, -7200, interrupted=True)
    assert await store.findings.get(run) is None
    assert await store.findings.labels(run) == {}
