"""The names in suite.yaml: that they are safe, and that each one refers to something."""

import re
from collections.abc import Collection, Iterable, Iterator

from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.gate import Rule
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ChatTarget, RecordedTarget
from calibrant.shared.suite.variants import split

# Suites and targets give their names to queues and metric labels.
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_LONGEST_NAME = 100


def name_problems(spec: Suite) -> Iterator[Misfit]:
    """What can be told from suite.yaml alone."""
    names: dict[Keys, str] = {("name",): spec.name, **{("targets", t): t for t in spec.targets}}
    for keys, name in names.items():
        if not _SAFE_NAME.fullmatch(name):
            remedy = "Use up to 100 of A-Z a-z 0-9 . _ - and start with a letter or a digit."
            yield Misfit(keys, f"{excerpt(name)} cannot be used as a name", remedy)
    for index, member in enumerate(spec.judge.chain if spec.judge else ()):
        if isinstance(member, RecordedTarget):
            remedy = "Use a model here. `calibrant agreement` measures scores made elsewhere."
            yield Misfit(("judge", "chain", index), "a recording cannot judge", remedy)
    models = [name for name, target in spec.targets.items() if isinstance(target, ChatTarget)]
    made = {f"{name}.{label}": label for name in models for label in spec.variants}
    yield from _variant_name_problems(spec, made)
    if gate := spec.gate:
        dimensions = spec.judge.dimensions if spec.judge else {}
        gated = placed_items(("gate", "targets"), gate.targets)
        yield from unknown_names("target", gated, {*spec.targets, *made})
        yield from unknown_names(
            "dimension", placed_keys(("gate", "dimensions"), gate.dimensions), dimensions
        )
        for name, lane in gate.lanes.items():
            required = placed_items(("gate", "lanes", name, "require"), lane.require)
            yield from unknown_names("dimension", required, dimensions)


def _variant_name_problems(spec: Suite, made: dict[str, str]) -> Iterator[Misfit]:
    """`made` has the variant behind each name that expanding the suite will make."""
    for label in spec.variants:
        if "." in label or not _SAFE_NAME.fullmatch(label):
            remedy = "Use A-Z a-z 0-9 _ - and start with a letter or a digit."
            yield Misfit(("variants", label), f"{excerpt(label)} cannot name a variant", remedy)
    for name, label in made.items():
        if len(name) > _LONGEST_NAME:
            message = f"the name {excerpt(name)} would be over {_LONGEST_NAME} characters long"
            yield Misfit(("variants", label), message, "Shorten the target's or the variant's.")
    for name, target in spec.targets.items():
        ending = split(spec, name)[1]
        if ending and (name in made or not isinstance(target, RecordedTarget)):
            message = f"{excerpt(name)} would be taken for a target's variant {excerpt(ending)}"
            yield Misfit(("targets", name), message, "Rename the target or the variant.")


def check_name_problems(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    """Cases bring checks of their own, so these names can be told only once all are read."""
    groups = {name[:at] for name in validator.results for at, c in enumerate(name) if c == "."}
    known = sorted(validator.results | groups)
    used = list(placed_keys(("gate", "checks"), spec.gate.checks if spec.gate else ()))
    for name, dimension in spec.judge.dimensions.items() if spec.judge else ():
        if dimension.floor:
            used.append((("judge", "dimensions", name, "floor"), dimension.floor))
    yield from unknown_names("check that applies to a case", used, known)
    if validator.embeds and spec.embeddings is None:
        remedy = "Name one under `embeddings:`."
        yield Misfit(("checks",), "`metric: embedding` needs an embedding model", remedy)
    for name, rule in spec.gate.checks.items() if spec.gate else ():
        if rule.needs_scores and name in known:
            yield from _mean_problems(name, rule, validator)


def _mean_problems(name: str, rule: Rule, validator: CaseValidator) -> Iterator[Misfit]:
    keys = ("gate", "checks", name)
    covered = (each for each in validator.scales if f"{each}.".startswith(f"{name}."))
    if not (scales := {scale for each in covered for scale in validator.scales[each]}):
        remedy = "Use `min_rate` or `max_drop`, or a check that scores, such as `similarity`."
        yield Misfit(keys, f"{excerpt(name)} gives no scores, so it has no mean", remedy)
    elif None not in scales:
        ends = [end for scale in scales if scale for end in scale]
        low, high = min(ends), max(ends)
        if not all(low <= least <= high for least in rule.min_means):
            remedy = f"Its scores run from {low:g} to {high:g}."
            yield Misfit(keys, f"`min_mean` is off the scale of {excerpt(name)}", remedy)
        if rule.max_mean_drop is not None and rule.max_mean_drop > high - low:
            remedy = f"Give it on the check's scale, {low:g} to {high:g}, and not in percent."
            yield Misfit(keys, f"`max_mean_drop` is more than {excerpt(name)} can fall", remedy)


def unknown_names(
    what: str, used: Iterable[tuple[Keys, str]], known: Collection[str]
) -> Iterator[Misfit]:
    for keys, name in used:
        if name not in known:
            yield Misfit(keys, f"no {what} is named {excerpt(name)}", suggest(name, sorted(known)))


def placed_items(place: Keys, names: Iterable[str]) -> Iterator[tuple[Keys, str]]:
    return (((*place, index), name) for index, name in enumerate(names))


def placed_keys(place: Keys, names: Iterable[str]) -> Iterator[tuple[Keys, str]]:
    return (((*place, name), name) for name in names)
