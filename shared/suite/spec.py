"""suite.yaml, as a type."""

from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec

from calibrant.shared.cases import Case, Tool
from calibrant.shared.checks import AnyCheck
from calibrant.shared.hashing import digest
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.environment import AnyEnvironment
from calibrant.shared.suite.gate import Gate
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.section import Positive, Section
from calibrant.shared.suite.targets import AnyTarget, EmbeddingModel
from calibrant.shared.suite.user import User

Repeats = Annotated[int, msgspec.Meta(ge=1, le=1000)]
PriceSources = str | tuple[str, ...] | None
"""Price files, and `list` for list prices."""


class PromptFile(Section, frozen=True, kw_only=True):
    """A prompt that is kept in a file. Loading the suite puts the file's text in its place."""

    file: str


class Variant(Section, frozen=True, kw_only=True):
    """Another way to ask each model. What it leaves unset stays as the suite or target has it."""

    system: str | PromptFile | None = None
    prompt: str | PromptFile | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: Positive | None = None
    seed: int | None = None
    stop: tuple[str, ...] | None = None
    params: dict[str, Any] = {}


class Suite(Section, frozen=True, kw_only=True):
    """A golden set with its targets, checks, rubric and gate policy."""

    format_version: Literal[1] = 1
    name: str
    description: str | None = None
    provenance: str | None = None
    """Who wrote the cases and where their truth comes from. Scorecards repeat it."""
    cases: str | DataFile
    system: str | PromptFile | None = None
    prompt: str | PromptFile | None = None
    tools: tuple[Tool, ...] = ()
    environment: AnyEnvironment | None = None
    user: User | None = None
    max_turns: Positive = 20
    max_steps: Positive = 50
    repeats: Repeats = 1
    targets: dict[str, AnyTarget] = {}
    variants: dict[str, Variant] = {}
    prices: PriceSources = None
    budget_usd: Decimal | None = None
    cache: bool = False
    checks: tuple[AnyCheck, ...] = ()
    embeddings: EmbeddingModel | None = None
    judge: Judge | None = None
    gate: Gate | None = None

    def __post_init__(self) -> None:
        budget = self.budget_usd
        if budget is not None and not (budget.is_finite() and budget >= 0):
            raise ValueError(f"`budget_usd` must be zero or more, not {budget}")
        if self.tools and self.environment:
            raise ValueError("remove `tools`: with an `environment`, the tools are its own")

    def plays_episode(self, case: Case) -> bool:
        return bool(self.environment or self.user or case.turns)

    def checks_hash(self) -> str:
        """Another embedding model gives other scores, as another check does."""
        model = self.embeddings
        return digest([self.checks, model.fingerprint()] if model else self.checks)
