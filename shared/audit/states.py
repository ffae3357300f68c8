"""States made to order: one that a `state` check accepts, and one that it must not."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from calibrant.shared.checks.json_values import ABSENT, same_json
from calibrant.shared.checks.state import follow


class WantedState(NamedTuple):
    """What one check wants at its path."""

    steps: Sequence[str]
    value: Any
    subset: bool

    def put_in(self, state: Any) -> Any:
        """A copy of the state that differs no more than it must."""
        now = follow(state, self.steps)
        return _put(state, self.steps, _merged(now, self.value) if self.subset else self.value)

    def spoiled(self) -> "WantedState":
        return self._replace(value=_spoiled(self.value))

    @property
    def asks_nothing(self) -> bool:
        return self.subset and _is_hollow(self.value)


def with_wanted(state: Any, wanted: Sequence[WantedState]) -> Any:
    for each in wanted:
        state = each.put_in(state)
    return state


def went_astray(fresh: Any, left: Any, right: Any) -> bool:
    """Whether something was changed to what it should not be, and not merely left undone."""
    if isinstance(left, dict) and isinstance(right, dict):
        before = fresh if isinstance(fresh, dict) else {}
        return any(
            went_astray(*(state.get(key, ABSENT) for state in (before, left, right)))
            for key in left | right
        )
    if isinstance(left, list) and isinstance(right, list) and all(each in right for each in left):
        return False
    return not (same_json(fresh, left) or same_json(right, left))


def _put(state: Any, steps: Sequence[str], value: Any) -> Any:
    if not steps:
        return value
    if isinstance(state, list) and follow(state, steps[:1]) is not ABSENT:
        items = list(state)
        items[int(steps[0])] = _put(items[int(steps[0])], steps[1:], value)
        return items
    known = state if isinstance(state, dict) else {}
    end = next((n for n in range(len(steps), 1, -1) if ".".join(steps[:n]) in known), 1)
    key = ".".join(steps[:end])
    return {**known, key: _put(known.get(key), steps[end:], value)}


def _merged(state: Any, part: Any) -> Any:
    if isinstance(state, dict) and isinstance(part, dict):
        return state | {key: _merged(state.get(key), value) for key, value in part.items()}
    if isinstance(state, list) and isinstance(part, list):
        return [*map(_merged, state, part), *part[len(state) :]]
    return part


def _spoiled(value: Any) -> Any:
    """One value changed, with its type kept, as a Python check may read the state too."""
    match value:
        case dict() if value:
            key = next((key for key in value if _has_leaf(value[key])), next(iter(value)))
            return value | {key: _spoiled(value[key])}
        case dict():
            return {"unwanted": {}}
        case list():
            return value[1:] if value else [{}]
        case bool():
            return not value
        case int() | float():
            return -value or 1
    return f"not {value}"


def _has_leaf(value: Any) -> bool:
    return any(map(_has_leaf, value.values())) if isinstance(value, dict) else value != []


def _is_hollow(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_hollow, value.values()))
