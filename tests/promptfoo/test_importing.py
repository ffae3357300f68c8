import json

import pytest

from calibrant.shared.errors import BadInput
from calibrant.shared.promptfoo.importing import import_suite
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.prompts import Prompter

SECRET = "sk-0123456789abcdefghij"
MODEL = {"id": "openai:chat:m", "config": {"apiBaseUrl": "http://127.0.0.1:9/v1"}}
AGENT = {
    "url": "http://127.0.0.1:9/ask",
    "method": "POST",
    "body": {"q": "{{prompt}}"},
    "transformResponse": "json.text",
}
CHECK = {"type": "contains", "value": "x"}
SOUND = {"vars": {"q": "Why?"}, "assert": [CHECK]}


@pytest.fixture
def imported(tmp_path):
    def run(skip=False, **sections):
        config = {"prompts": ["{{q}}"], "providers": [MODEL], "tests": [SOUND]} | sections
        (tmp_path / "config.yaml").write_text(json.dumps(config, indent=1))
        return import_suite(tmp_path / "config.yaml", tmp_path / "out", skip_unsupported=skip)

    return run


def asserting(**assertion):
    return {"tests": [SOUND | {"assert": [CHECK, assertion]}]}


def providing(identifier="openai:chat:m", **config):
    return {"providers": [MODEL, {"id": identifier, "config": config}]}


def written(folder):
    return "".join(path.read_text() for path in (folder / "out").iterdir())


@pytest.mark.parametrize(
    ("sections", "place"),
    [
        (asserting(type="javascript", value="true"), "tests[0].assert[1]"),
        (asserting(type="contains-json"), "tests[0].assert[1]"),
        (asserting(**CHECK, transform="output.trim()"), "tests[0].assert[1].transform"),
        (asserting(**CHECK, weight=0), "tests[0].assert[1]"),
        (asserting(type="contains", value="{{ absent }}"), "tests[0].assert[1]"),
        (asserting(type="contains", value="{{ env.HOME }}"), "tests[0].assert[1]"),
        (asserting(type="contains-all", value=[]), "tests[0].assert[1]"),
        (asserting(type="regex", value="(?i)x"), "tests[0].assert[1]"),
        (asserting(type="regex", value=r"\p{L}"), "tests[0].assert[1]"),
        (asserting(type="is-json", value={"format": "email"}), "tests[0].assert[1]"),
        (asserting(type="assert-set", threshold=0.5), "tests[0].assert[1].threshold"),
        (asserting(type="llm-rubric", value="Kind", threshold=1), "tests[0].assert[1].threshold"),
        (
            asserting(type="llm-rubric", value="Kind", provider="echo"),
            "tests[0].assert[1].provider",
        ),
        ({"tests": [SOUND, SOUND | {"threshold": 0.5}]}, "tests[1].threshold"),
        ({"tests": [SOUND, SOUND | {"options": {"transform": "1"}}]}, "tests[1].options.transform"),
        ({"tests": [SOUND, SOUND | {"vars": {"q": "file://.env"}}]}, "tests[1]"),
        ({"tests": [SOUND, SOUND | {"vars": {"q": {"a": 1}}}]}, "tests[1]"),
        ({"tests": [SOUND, {"vars": {"q": "No assertion"}}]}, "tests[1]"),
        ({"tests": [SOUND, "huggingface://datasets/a/b"]}, "tests[1]"),
        ({"prompts": ["{{q}}", "{{ q.__class__ }}"]}, "prompts[1]"),
        ({"prompts": ["{{q}}", "{% include 'x' %}"]}, "prompts[1]"),
        ({"prompts": ["{{q}}", "{{ 9 ** 99999999 }}"]}, "prompts[1]"),
        ({"prompts": ["{{q}}", "{{ q == True }}"]}, "prompts[1]"),
        ({"prompts": ["{{q}}", "{{ not q == 'a' }}"]}, "prompts[1]"),
        (
            {"providers": [MODEL, {f"http://u:{SECRET}@127.0.0.1:9": {"delay": 1}}]},
            "providers[1].delay",
        ),
        (providing(headers={"X-User": "{{ q }}"}), "providers[1].config.headers.X-User"),
        (providing("bedrock:m"), "providers[1]"),
        (providing("openai:responses:m"), "providers[1]"),
        (providing(tools=[]), "providers[1].config.tools"),
        (providing(apiBaseUrl=f"http://u:{SECRET}@127.0.0.1:9"), "providers[1]"),
        (providing(apiBaseUrl=f"http://127.0.0.1:9/?code={SECRET}"), "providers[1]"),
        (providing(passthrough={"api_key": SECRET}), "providers[1]"),
        (providing("http", **AGENT | {"body": {"token": SECRET}}), "providers[1]"),
        (providing("http", **AGENT) | {"prompts": ["{{q}}", "{{q}}!"]}, "providers[1]"),
        ({"scenarios": []}, "scenarios"),
        ({"evaluateOptions": {"timeoutMs": 5}}, "evaluateOptions.timeoutMs"),
    ],
)
def test_what_has_no_exact_counterpart_is_refused_or_listed(imported, tmp_path, sections, place):
    with pytest.raises(BadInput) as refusal:
        imported(**sections)
    [problem, _] = refusal.value.problems
    assert (problem.field, problem.line > 1) == (place, True)
    assert not (tmp_path / "out").exists()

    [case] = imported(skip=True, **sections).cases
    assert (tmp_path / "out/not-imported.txt").read_text() == f"{problem}\n"
    assert case.get("tags") == (["incomplete"] if ".assert" in place else None)
    assert SECRET not in written(tmp_path)


def test_a_test_that_loses_its_last_assertion_is_left_out_beside_a_judge(imported):
    judged = {"vars": {"q": "a"}, "assert": [{"type": "llm-rubric", "value": "Kind"}]}
    coded = {"vars": {"q": "b"}, "assert": [{"type": "python", "value": "True"}]}
    result = imported(skip=True, tests=[judged, coded])
    assert [case["input"] for case in result.cases] == [{"q": "a"}]
    assert [p.field for p in result.findings.unsupported] == ["tests[1].assert[0]", "tests[1]"]


def test_a_default_that_rewrites_every_answer_leaves_nothing_to_import(imported, tmp_path):
    with pytest.raises(BadInput, match=r"defaultTest\.options\.transform"):
        imported(skip=True, defaultTest={"options": {"transform": "output.trim()"}})
    assert not (tmp_path / "out").exists()


def test_code_is_neither_run_nor_copied(imported, tmp_path):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = "file://code.py"
    tests = [*asserting(type="equals", value=code)["tests"], code, SOUND | {"vars": {"q": code}}]
    result = imported(
        skip=True, prompts=["{{q}}", code], providers=[MODEL, code], tests=tests, extensions=[code]
    )
    assert len(result.findings.unsupported) == 6
    assert not (tmp_path / "ran").exists()
    assert "open(" not in written(tmp_path)


def test_a_secret_becomes_the_name_of_a_variable(imported, tmp_path):
    config = MODEL["config"] | {"apiKey": SECRET, "headers": {"X-Pass": f"{SECRET}2"}}
    result = imported(providers=[MODEL | {"config": config}], env={"OTHER_KEY": f"{SECRET}3"})
    target = load_suite(tmp_path / "out").spec.targets["m"]
    assert (target.api_key_env, target.headers_env) == (
        "SUITE_M_API_KEY",
        {"X-Pass": "SUITE_M_X_PASS"},
    )
    assert len(result.findings.notes) == 3
    assert SECRET not in written(tmp_path) + str(result.findings.notes)


def test_two_servers_of_one_model_do_not_share_a_key(imported):
    providers = [MODEL | {"config": MODEL["config"] | {"apiKey": key}} for key in "ab"]
    targets = imported(providers=providers).suite["targets"].values()
    assert [each["api_key_env"] for each in targets] == ["SUITE_M_API_KEY", "SUITE_M_API_KEY_2"]


def test_a_key_among_the_variables_stays_behind_unless_a_prompt_uses_it(imported, tmp_path):
    default = {"vars": {"apiKey": SECRET, "password": "swordfish"}, "metadata": {"token": SECRET}}
    result = imported(prompts=["Guard {{password}}. {{q}}"], defaultTest=default)
    assert result.cases[0]["input"] == {"password": "swordfish", "q": "Why?"}
    assert len(result.findings.notes) == 2
    assert SECRET not in written(tmp_path)


def test_a_key_that_a_test_repeats_stops_the_import(imported):
    with pytest.raises(BadInput, match="never holds a secret"):
        imported(skip=True, env={"A_KEY": SECRET}, tests=[SOUND | {"vars": {"q": SECRET}}])


@pytest.mark.parametrize("grading", [False, True])
def test_a_model_behind_a_private_address_is_not_sent_to_the_public_one(imported, grading):
    sections = {"providers": ["openai:m"]}
    if grading:
        sections = asserting(type="llm-rubric", value="Kind", provider="openai:m")
    with pytest.raises(BadInput, match="its address is in OPENAI_BASE_URL"):
        imported(env={"OPENAI_BASE_URL": "http://127.0.0.1:9"}, **sections)


@pytest.mark.parametrize("name", ["suite.yaml", "cases.jsonl", "not-imported.txt"])
def test_no_file_is_overwritten(imported, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(BadInput, match="already exists"):
        imported()
    assert written(tmp_path) == "mine"


@pytest.mark.parametrize(
    ("prompt", "variables", "sent", "kept"),
    [
        ("Ask {{q}}\n", {"q": "a\n"}, "Ask a\n", True),
        ("Ask {{q}}{{hint}}", {"q": 2.0}, "Ask 2", True),
        ("Ask", {"messages": [{"role": "user", "content": "Not this"}]}, "Ask", False),
        ("Ask {{q}}", {"q": [1, 2]}, "Ask 1,2", False),
        ("Ask{% if q %} on{% endif %}", {"q": []}, "Ask on", False),
    ],
)
def test_a_template_is_kept_where_jinja_agrees(imported, tmp_path, prompt, variables, sent, kept):
    imported(prompts=[prompt], tests=[SOUND | {"vars": variables}])
    suite = load_suite(tmp_path / "out")
    assert [Prompter(suite.spec).call(case).prompt for case in suite.cases] == [sent]
    assert suite.spec.prompt.startswith("Ask") == kept


def test_a_table_as_a_spreadsheet_saves_it_reads_like_a_clean_one(imported, tmp_path):
    (tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbfq;__expected\r\na;rouge-l:b\r\n;\r\n007;7\r\n")
    result = imported(skip=True, tests="file://t.csv")
    assert [case["input"] for case in result.cases] == [{"q": "007"}]
    assert [(p.line, p.field) for p in result.findings.unsupported] == [
        (2, "__expected"),
        (2, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("providers: [a\n", "not valid YAML"),
        ("- a\n", "not a promptfoo configuration"),
        ("providers: !!python/name:os.getcwd\n", "cannot be read"),
        ("providers: [{$ref: '#/providers'}]\n", "leads back to itself"),
        ("providers: [openai:m]\ntests: file://absent.csv\n", "absent.csv: cannot be read"),
    ],
)
def test_a_broken_file_is_an_error_even_when_skipping(tmp_path, text, message):
    (tmp_path / "promptfooconfig.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        import_suite(tmp_path, tmp_path / "out", skip_unsupported=True)
