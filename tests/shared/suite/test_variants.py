import pytest

from calibrant.shared.pipeline.fingerprints import suite_hashes
from calibrant.shared.suite.approval import content_hash
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.variants import references, target_names
from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.suite_files import refusal

MODEL = {"kind": "openai", "model": "m"}
AGENT = {"kind": "command", "argv": ["true"]}
RECORDED = {"kind": "recorded", "path": "old.jsonl"}
TWO = {"a": {}, "b": {"system": "Be brief."}}


@pytest.fixture
def load(tmp_path):
    write_lines(tmp_path / "old.jsonl", [{"case": "c0", "output": "42"}])

    def loaded(variants=TWO, cases=None, **sections):
        sections = {"targets": {"m": MODEL}, "variants": variants} | sections
        return load_suite(write_suite(tmp_path, cases or numbered_cases(1), **sections))

    return loaded


def test_each_model_becomes_one_target_a_variant(load):
    model = MODEL | {"temperature": 1, "stop": ["."], "params": {"x": 1, "y": 1}}
    variants = {"same": None, "cold": {"temperature": 0, "stop": [], "params": {"y": 2}}}
    targets = {"gpt-4.1": model, "old": RECORDED}
    suite = load(variants, targets=targets, gate={"targets": ["gpt-4.1", "gpt-4.1.cold"]})

    assert list(suite.spec.targets) == ["gpt-4.1.same", "gpt-4.1.cold", "old"]
    same, cold, _ = suite.spec.targets.values()
    assert (same.temperature, same.stop, same.params) == (1, (".",), {"x": 1, "y": 1})
    assert (cold.temperature, cold.stop, cold.params) == (0, (), {"x": 1, "y": 2})
    assert suite.spec.gate.targets == ("gpt-4.1.same", "gpt-4.1.cold")
    assert target_names(suite.spec, ["old", "gpt-4.1"]) == ("old", *suite.spec.gate.targets)
    assert target_names(suite.spec, ["gpt-4"]) == ("gpt-4",)
    assert suite.warnings == ()


def test_a_variant_is_measured_against_its_own_models_first_that_ran(load):
    spec = load({"a": {}, "b": {}, "c": {}}, targets={"m": MODEL, "n": MODEL, "o": MODEL}).spec
    ran = ["m.c", "m.a", "m.b", "n.c", "n.b", "o.a"]
    assert references(spec, ran) == {"m.b": "m.a", "m.c": "m.a", "n.c": "n.b"}


def test_an_agent_is_left_as_it_is_with_a_warning(load):
    suite = load(targets={"m": MODEL, "bot": AGENT})
    assert list(suite.spec.targets) == ["m.a", "m.b", "bot"]
    [warning] = suite.warnings
    assert "`bot` is an agent, so it runs once" in warning.message
    assert "they are not used" in load(targets={"bot": AGENT}).warnings[0].message


def test_only_a_variants_prompts_enter_the_approval_and_the_prompts_hash(load):
    def hashes(variants):
        suite = load(variants)
        return content_hash(suite.spec, suite.cases), suite_hashes(suite)["prompt"]

    assert hashes({"cold": {"temperature": 0}}) == hashes({})
    others = [{}, TWO, {"b": {"system": ""}}, {"b": {"prompt": "{{ input }}?"}}]
    for column in zip(*map(hashes, others), strict=True):
        assert len(set(column)) == len(others)


def test_fields_are_not_said_to_be_sent_where_every_variant_has_a_prompt(load):
    cases = [{"id": "c0", "input": {"q": "?", "answer": "42"}, "expected": "42"}]
    prompted = {"a": {"prompt": "{{ q }}"}}
    assert load(prompted, cases).warnings == ()
    assert "targets see it" in load(prompted | {"b": {}}, cases).warnings[0].message
    [warning] = load({"a": {"prompt": "{q}"}}, cases).warnings
    assert (warning.field, warning.message[:14]) == ("variants.a.prompt", "names no field")


@pytest.mark.parametrize(
    ("sections", "field", "said"),
    [
        ({"variants": {"v1.2": {}}}, "variants.v1.2", "cannot name a variant"),
        ({"variants": {"v" * 99: {}}}, "variants.vvv", "over 100 characters"),
        ({"variants": {"a": {"model": "other"}}}, "variants.a.model", "unknown key"),
        ({"variants": {"a": {"prompt": "{{"}}}, "variants.a.prompt", "line 1 of the template"),
        ({"variants": {"a": {"prompt": "{{ x }}"}}}, "input", "in the variant `a`, the prompt"),
        ({"variants": {"a": {"system": {"file": "no"}}}}, "variants.a.system.file", "no file"),
        ({"variants": {"a": {"params": {"stream": True}}}}, "variants.a", "does not suit m"),
        (
            {"variants": {"a": {"seed": 1}}, "targets": {"m": MODEL | {"kind": "anthropic"}}},
            "variants.a",
            "takes no `seed`",
        ),
        ({"targets": {"m": MODEL, "m.a": RECORDED}}, "targets.m.a", "would be taken for"),
        ({"targets": {"m": MODEL, "bot.b": AGENT}}, "targets.bot.b", "would be taken for"),
        ({"gate": {"targets": ["m.c"]}}, "gate.targets[0]", "no target is named `m.c`"),
    ],
)
def test_a_variant_that_cannot_work_is_refused_where_it_is_written(load, sections, field, said):
    [problem] = refusal(lambda: load(**sections))
    assert problem.field.startswith(field)
    assert said in problem.message
    assert problem.line
