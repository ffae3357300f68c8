"""Reading ahead gives the scorecard and the index that one pass at the end does."""

import msgspec
import pytest

from calibrant.services.aggregator.scoring import Scorer
from calibrant.shared.report.indexing import Scoring
from calibrant.shared.report.row_index import VERSION
from tests.shared.report.test_row_index import begun, put_rows
from tests.shared.report.test_row_index import store as store
from tests.shared.report.test_row_index import url as url
from tests.support.scoring import rows

FINAL = rows("++-" * 300)


@pytest.mark.parametrize("batch", [900, 50], ids=["at hand", "partly fetched"])
@pytest.mark.parametrize("lacking", ["stored", "answered"])
async def test_it_stops_at_a_row_that_may_change(store, monkeypatch, lacking, batch):
    run = await begun(store, FINAL, before=rows("+-+" * 300))
    scorer, snapshot = Scorer(store), await store.content.snapshot(run.plan.snapshot)
    await scorer.begin(run.id)
    so_far = [*FINAL[:700], msgspec.structs.replace(FINAL[700], status="error"), *FINAL[701:]]
    await put_rows(store, run, so_far)
    told = [(n, row) for n, row in enumerate(so_far) if n != 700 or lacking == "answered"][::-1]
    for start in range(0, len(told), batch):
        scorer.stored(dict(told[start : start + batch]))
    for _ in range(3):
        await scorer.read_ahead()

    await put_rows(store, run, FINAL)
    run = msgspec.structs.replace(run, stopped="cancelled")
    starts, numbered = [], store.rows.numbered
    monkeypatch.setattr(store.rows, "numbered", lambda *a: starts.append(a[1]) or numbered(*a))
    card = await scorer.scorecard(run, snapshot)
    assert starts == [700]
    index = await store.row_indexes.get(run, VERSION, None)
    assert index == await (await Scoring.begin(store, run, snapshot)).index()
    assert card == await (await Scoring.begin(store, run, snapshot)).finish(run)
