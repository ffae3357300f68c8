"""A variant is a target: each model of a suite becomes one target a variant, TARGET.VARIANT."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from calibrant.shared.files.coercion import Misfit
from calibrant.shared.suite.sampling import SETTINGS, overlaid, settings_in, without
from calibrant.shared.suite.spec import Suite, Variant
from calibrant.shared.suite.targets import AnyTarget, ChatTarget

C = TypeVar("C", bound=ChatTarget)


def expanded(spec: Suite, misfits: list[Misfit]) -> Suite:
    """The suite with variants in place of its models, also where the gate names one."""
    if not spec.variants:
        return spec
    spec = replace(spec, targets=expanded_targets(spec.targets, spec.variants, misfits))
    if spec.gate:
        gated = spelled_out(spec.gate.targets, bases(spec))
        spec = replace(spec, gate=replace(spec.gate, targets=gated))
    return spec


def expanded_targets(
    targets: Mapping[str, AnyTarget], variants: Mapping[str, Variant], misfits: list[Misfit]
) -> dict[str, AnyTarget]:
    """A variant with a setting that a model refuses is left out, and added to `misfits`."""
    found: dict[str, AnyTarget] = {}
    for name, target in targets.items():
        if not (variants and isinstance(target, ChatTarget)):
            found[name] = target
            continue
        for label, variant in variants.items():
            try:
                found[f"{name}.{label}"] = _varied(target, variant)
            except ValueError as error:
                misfits.append(Misfit(("variants", label), f"does not suit {name}: {error}"))
    return found


def _varied(target: C, variant: Variant) -> C:
    given = {key: value for key in SETTINGS if (value := getattr(variant, key)) is not None}
    own = given if variant.system is None else given | {"system": variant.system}
    in_params = dict(settings_in(variant.params))
    if twice := sorted(own.keys() & in_params.keys()):
        raise ValueError(f"it sets `{twice[0]}` both by that name and in `params`")
    # `params` have the last word in a request, so the target's must give way here.
    params = overlaid(without(target.params, own | in_params), variant.params)
    return replace(target, **given, params=params)


def unvaried(target: C) -> C:
    """What all the variants of a model have in common."""
    return replace(target, **dict.fromkeys(SETTINGS) | {"stop": (), "params": {}})


def split(spec: Suite, name: str) -> tuple[str, str | None]:
    """The target and the variant in a name. A recording under such a name is of that variant."""
    base, _, label = name.rpartition(".")
    return (base, label) if base and label in spec.variants else (name, None)


def bases(spec: Suite) -> dict[str, str]:
    """For each target, the name that it has in suite.yaml."""
    return {name: split(spec, name)[0] for name in spec.targets}


def spelled_out(names: Iterable[str], known: Mapping[str, str]) -> tuple[str, ...]:
    """The names, once each, with a model's standing for all its variants. `known` is `bases`."""
    variants: dict[str, list[str]] = {}
    for name, base in known.items():
        if base not in known:
            variants.setdefault(base, []).append(name)
    return tuple(dict.fromkeys(each for name in names for each in variants.get(name, [name])))


def target_names(spec: Suite, asked: Iterable[str]) -> tuple[str, ...]:
    """The targets that `--target` means. Without it, that is all of them."""
    return spelled_out(asked, bases(spec)) or tuple(spec.targets)


def references(spec: Suite, names: Iterable[str]) -> dict[str, str]:
    """For each variant among the targets, the one it is measured against: its model's first."""
    order = list(spec.variants)
    variants = [
        (order.index(label), base, name)
        for name in names
        for base, label in [split(spec, name)]
        if label
    ]
    first: dict[str, str] = {}
    return {n: first[base] for _, base, n in sorted(variants) if first.setdefault(base, n) != n}


def as_asked(spec: Suite, label: str | None) -> Suite:
    """The suite with a variant's prompts in place of its own."""
    if label is None:
        return spec
    variant = spec.variants[label]
    return replace(
        spec,
        system=spec.system if variant.system is None else variant.system,
        prompt=spec.prompt if variant.prompt is None else variant.prompt,
    )


def prompt_parts(spec: Suite) -> list[Any]:
    """All that decides what targets are told of a case. Variants count only if they have a say."""
    own = {
        label: [variant.system, variant.prompt]
        for label, variant in spec.variants.items()
        if (variant.system, variant.prompt) != (None, None)
    }
    return [spec.system, spec.prompt, spec.tools, *filter(None, [own, episode_parts(spec)])]


def episode_parts(spec: Suite) -> dict[str, Any]:
    plain, user = Suite(name="", cases=""), spec.user
    parts = {
        "environment": spec.environment and spec.environment.identity(),
        "user": user and [user.model.identity(), user.instructions, *filter(None, [user.code])],
        "max_turns": spec.max_turns != plain.max_turns and spec.max_turns,
        "max_steps": spec.max_steps != plain.max_steps and spec.max_steps,
    }
    return {name: part for name, part in parts.items() if part}


def variant_settings(spec: Suite) -> dict[str, Variant]:
    """Which variants there are, and all that they set beside `prompt_parts`."""
    return {label: replace(each, system=None, prompt=None) for label, each in spec.variants.items()}
