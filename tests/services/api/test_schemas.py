"""The published schemas. CALIBRANT_REWRITE_SCHEMAS=1 makes this file's tests rewrite them."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from calibrant.services.api.schemas import SCHEMAS, schema_of
from calibrant.shared.suite.skills import skills
from tests.support.api import answers, request, serving
from tests.support.cli import numbered_cases, write_suite
from tests.support.servers import eventually

FOLDER = Path(__file__).parents[3] / "docs" / "schemas"


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_committed_schema_is_current(name):
    if os.environ.get("CALIBRANT_REWRITE_SCHEMAS"):
        (FOLDER / name).write_text(json.dumps(schema_of(name), indent=2) + "\n")
    committed = json.loads((FOLDER / name).read_text())
    assert committed == schema_of(name), f"run CALIBRANT_REWRITE_SCHEMAS=1 pytest {__file__}"
    jsonschema.Draft202012Validator.check_schema(committed)


@pytest.mark.parametrize("skill", skills())
def test_a_bundled_suite_fits_the_schema_until_a_key_is_misspelt(skill):
    as_json = json.dumps(YAML(typ="safe").load(skills()[skill]), default=str)
    suite, validator = json.loads(as_json), jsonschema.Draft202012Validator(schema_of("suite.json"))
    validator.validate(suite)
    assert not validator.is_valid(suite | {"chekcs": []})


async def test_real_messages_fit_the_served_schemas(tmp_path):
    async with serving(tmp_path, write_suite(tmp_path / "suite", numbered_cases(2))) as api:
        body = request(answers={"mine": answers(1, cost_usd=0.5)}, budget_usd="1.50")
        jsonschema.validate(body, (await api.call("GET", "/schemas/request.json"))[1])
        await api.publish(body)
        await api.publish(request(lane="nope"))
        await eventually(lambda: len({event["type"] for event in api.node.bus.events}) == 3)
        _, schema = await api.call("GET", "/schemas/event.json")
    for event in api.node.bus.events:
        jsonschema.validate(event, schema)
