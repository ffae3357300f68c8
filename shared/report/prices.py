"""Where a run's prices came from, and why some calls have none."""

from collections import defaultdict
from collections.abc import Iterator

from calibrant.shared.phrasing import first_few
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.suite.prices import target_place

_NAMED = 5


def price_notes(card: Scorecard) -> Iterator[str]:
    names = {target_place(name): name for name in card.targets}
    notes: defaultdict[str, list[str]] = defaultdict(list)
    for place, price in card.prices.items():
        if price.source:
            day = f"installed {price.checked}" if price.listed else price.checked
            dated = f"{price.source} ({day})" if price.checked else price.source
            notes[f"{'list price' if price.listed else 'price'} from {dated}"].append(place)
    for place, why in card.unlisted.items():
        target = card.targets.get(names.get(place, ""))
        # A price would be of no use to an agent that counts no tokens.
        if target is None or (target.cost.unpriced and target.cost.usage):
            notes[f"no list price, as {why}"].append(place)
    for note, places in notes.items():
        who = first_few([names.get(place, place) for place in places], len(places), _NAMED)
        yield f"{who}: {note}."
