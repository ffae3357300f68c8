"""Seeded traffic through the real detector. As a program, it prints the docs' tables."""

import math
import statistics
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from calibrant.shared.stats.drift import observe, start

REPORTED = 2026
"""The detector's constants were chosen on seeds below 100."""


class Traffic(NamedTuple):
    rate: float = 0.9
    size: int | tuple[int, int] = 200
    """Or the least and the most, drawn evenly on a log scale."""
    spread: float = 0
    """The standard deviation of each window's own true rate."""
    daily: float = 0
    """How far the true rate swings either way, over 24 windows."""
    rates: int = 10
    min_drop: float | None = None
    stated: bool = False


def alarms(
    traffic: Traffic, random: np.random.Generator, windows: int, rate: Callable[[int], float]
) -> Iterator[bool]:
    """Whether a new monitor's alarm is on, after each window."""
    numbers = np.arange(windows)
    true = np.array([rate(n) for n in range(windows)])
    true += traffic.daily * np.sin(2 * np.pi * (numbers / 24 + random.random()))
    if traffic.spread:
        weight = true * (1 - true) / traffic.spread**2 - 1
        true = random.beta(true * weight, (1 - true) * weight)
    least, most = traffic.size if isinstance(traffic.size, tuple) else (traffic.size,) * 2
    sizes = np.exp(random.uniform(np.log(least), np.log(most), windows)).round().astype(int)
    detector = start(traffic.rate if traffic.stated else None)
    for size, passed in zip(sizes.tolist(), random.binomial(sizes, true).tolist(), strict=True):
        detector = observe(
            detector, passed, size - passed, min_drop=traffic.min_drop, rates=traffic.rates
        )
        yield detector.alarmed


def false_alarms(traffic: Traffic, monitors: int, seed: int = REPORTED) -> tuple[int, int]:
    """How many there were, and in how many windows. A monitor is watched to its first, or 1,000."""
    random, count, watched = np.random.default_rng(seed), 0, 0
    for _ in range(monitors):
        first = _first(alarms(traffic, random, 1000, lambda _: traffic.rate))
        count += first < math.inf
        watched += int(min(first, 1000))
    return count, watched


def delays(
    traffic: Traffic, to: float, monitors: int, after: int = 20, seed: int = REPORTED
) -> list[float]:
    """Windows from a drop to its alarm, in order. Monitors that alarmed before it are left out."""
    random = np.random.default_rng(seed)
    found = (
        _first(alarms(traffic, random, after + 300, lambda n: traffic.rate if n < after else to))
        for _ in range(monitors)
    )
    return sorted(first - after for first in found if first > after)


def declines(step: float, monitors: int, seed: int = REPORTED) -> list[float]:
    """The true rate at the alarm, if it falls from 90% by `step` a window from the very first."""
    random, windows = np.random.default_rng(seed), int(0.4 / step)
    found = (
        _first(alarms(Traffic(), random, windows, lambda n: 0.9 - step * n))
        for _ in range(monitors)
    )
    return sorted(0.9 - step * (first - 1) for first in found)


def recoveries(monitors: int, seed: int = REPORTED) -> list[float]:
    """Windows to the alarm's end, once ten windows at 80% are followed by 90% again."""
    random, found = np.random.default_rng(seed), []
    for _ in range(monitors):
        on = list(alarms(Traffic(), random, 80, lambda n: 0.8 if 20 <= n < 30 else 0.9))
        if on[29]:
            found.append(_first(not each for each in on[30:]))
    return sorted(found)


def _first(flags: Iterator[bool]) -> float:
    return next((n for n, flag in enumerate(flags, 1) if flag), math.inf)


def _said(found: list[float]) -> str:
    figures = statistics.median_high(found), found[len(found) * 9 // 10]
    return "{} ({})".format(*(f"{n:g}" if n < math.inf else "over 300" for n in figures))


STEADY = {
    "90%, windows of 200": (Traffic(), 0.8),
    "The same, as a monitor's only rate": (Traffic(rates=1), 0.8),
    "The same, with the reference stated": (Traffic(stated=True), 0.8),
    "90%, windows of 20": (Traffic(size=20), 0.8),
    "90%, windows of 1 to 1,000": (Traffic(size=(1, 1000)), 0.8),
    "90%, windows of 2,000": (Traffic(size=2000), 0.8),
    "50%, windows of 200": (Traffic(0.5), 0.35),
    "99%, windows of 200": (Traffic(0.99), 0.95),
    "99.9%, windows of 200": (Traffic(0.999), 0.97),
    "99.9%, windows of 5": (Traffic(0.999, 5), 0.5),
}
UNSTEADY = {
    "Spread of 2 points": (Traffic(spread=0.02), 0.8),
    "Spread of 3 points": (Traffic(spread=0.03), 0.8),
    "The same, with a stated reference": (Traffic(spread=0.03, stated=True), 0.8),
    "Spread of 5 points": (Traffic(spread=0.05), 0.8),
    "The same, as a monitor's only rate": (Traffic(spread=0.05, rates=1), 0.8),
    "Spread of 8 points": (Traffic(spread=0.08), 0.7),
    "The same, with `min_drop: 0.2`": (Traffic(spread=0.08, min_drop=0.2), 0.6),
    "Daily swing of ±3 points": (Traffic(daily=0.03), 0.8),
    "Daily swing of ±5 points": (Traffic(daily=0.05), 0.8),
    "The same, with `min_drop: 0.1`": (Traffic(daily=0.05, min_drop=0.1), 0.7),
}


def report(monitors: int = 200, seed: int = REPORTED) -> None:
    for name, (traffic, to) in [*STEADY.items(), *UNSTEADY.items()]:
        count, watched = false_alarms(traffic, monitors, seed)
        delay = _said(
            delays(traffic, to, monitors, 20 if traffic.size in (200, 2000) else 400, seed)
        )
        length = f"{watched / count:,.0f}" if count else "none seen"
        print(f"| {name} | {count} in {watched:,} | {length} | {to:.0%} | {delay} |", flush=True)
    for to in 0.85, 0.83, 0.8, 0.7, 0.5:
        cells = [_said(delays(Traffic(), to, monitors, n, seed)) for n in (1, 3, 5, 10, 100)]
        print(f"| {to:.0%} | {' | '.join(cells)} |")
    for step in 0.005, 0.001:
        print(f"Falling by {step:.1%}:", f"{statistics.median(declines(step, monitors, seed)):.1%}")
    print("Recovery:", _said(recoveries(monitors, seed)))


if __name__ == "__main__":
    report()
