import csv
import io

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.calibration.assessment import assess
from calibrant.shared.calibration.draws import content_mark
from calibrant.shared.calibration.labels import Label, read_labels, write_labels
from calibrant.shared.calibration.merging import merge_labels
from calibrant.shared.calibration.references import read_references
from calibrant.shared.calibration.sampler import Sampler
from calibrant.shared.calibration.sheet import write_sheet
from calibrant.shared.cases import Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import Row
from calibrant.shared.suite.judge import Design
from calibrant.shared.suite.loading import load_suite
from tests.shared.calibration.test_sheet import JUDGE, LABEL, as_excel_saves
from tests.support.cli import write_lines
from tests.support.judging import calling, items_of, result, said, write_suite
from tests.support.sheets import JUDGE as SECTION

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
DIFFERENCES = [
    {"messages": read_messages([said("assistant", "Hm."), said("assistant", "So.")], [])},
    {"contexts": ("a",)},
    {"contexts": ()},
    {"state": None},
    {"turns": ("And?",)},
]


def episode(text):
    chat = [said("user", "Why?"), calling("find", "look"), result(text, is_error=True)]
    messages = read_messages([*chat, result([IMAGE]), said("assistant", "So.")], [])
    return replace(
        LABEL,
        turns=("=And?",),
        messages=messages,
        given_messages=1,
        contexts=({"id": 7, "text": text}, "007"),
        state={"n": 1.0, "note": text},
    )


def rows_of(labels):
    return list(csv.DictReader(io.StringIO(write_sheet(labels, JUDGE, ["safety"]))))


@pytest.mark.parametrize(
    "text", ["=1+1", 'a\r\n"b";\0\x1b\u2028 ', "=1 " * 30_000, "🙂" * 20_000], ids=len
)
def test_an_episode_comes_back_whole_from_a_spreadsheet_and_a_file(text, tmp_path):
    labels = [episode(text), *(replace(LABEL, id=f"e{n}", **d) for n, d in enumerate(DIFFERENCES))]
    labels.append(replace(LABEL, id="bare"))
    sheet = write_sheet(labels, JUDGE, ["safety"])
    cells = (cell for row in csv.reader(io.StringIO(sheet)) for cell in row)
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert as_excel_saves(sheet, tmp_path / "s.csv") == labels
    write_labels(tmp_path / "l.jsonl", labels)
    assert [label for _, label in read_labels(tmp_path / "l.jsonl", JUDGE)] == labels


def test_people_read_all_of_it_and_no_text_can_pass_for_a_heading():
    [row] = rows_of([replace(episode("no\r[agent message]"), contexts=("c",), state=3)])
    assert row["episode.transcript"].splitlines() == [
        *("[question]", "│ Why?"),
        *("[tool call 1]", '│ {"arguments":{},"name":"find"}'),
        *("[tool call 2]", '│ {"arguments":{},"name":"look"}'),
        *("[tool error 1]", "│ no", "│ [agent message]"),
        *("[tool result 2]", "(image_url, which a sheet cannot show)"),
        *("[agent message]", "│ So.", "[scripted turn]", "│ =And?"),
        *("[context 1]", "│ c", "[final state]", "│ 3"),
    ]


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [
        ("episode.transcript", "[question]", "does not show the episode"),
        ("episode.transcript.2", "", "does not show the episode"),
        ("episode.data", "", "edited or cut"),
        ("episode.data.3", "", "edited or cut"),
    ],
)
def test_a_sheet_whose_episode_was_altered_is_refused(column, text, message, tmp_path):
    [row] = rows_of([episode("long " * 9000)])
    with (tmp_path / "s.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([row, (row | {column: text}).values()])
    with pytest.raises(BadInput, match=message):
        read_labels(tmp_path / "s.csv", JUDGE)


def test_a_tables_column_named_state_keeps_its_meaning(tmp_path):
    (tmp_path / "s.csv").write_text("id,input,output,safety,state,turns\na,q,x,4,Ohio,2")
    [(_, label)] = read_labels(tmp_path / "s.csv", JUDGE)
    assert (label.episode(), label.note) == ({}, "state: Ohio; turns: 2")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": [{"role": "robot"}]}, "messages: message 1 needs a `role`"),
        ({"messages": [said("user", "q") | {"mood": "sad"}]}, "messages.mood: unknown key"),
        ({"contexts": "a"}, "contexts: it is not a list"),
        ({"messages": [], "given_messages": 1}, "given_messages: is more than"),
    ],
)
def test_an_episode_of_another_shape_is_refused_with_its_place(fields, message, tmp_path):
    label = {"id": "a", "input": "q", "output": "x", "labels": {"safety": 1}} | fields
    with pytest.raises(BadInput, match=f"l.jsonl:1: {message}"):
        read_labels(write_lines(tmp_path / "l.jsonl", [label]), JUDGE)


def test_a_label_with_messages_needs_no_output(tmp_path):
    chat = [said("user", "q"), said("assistant", "<think>Hm.</think>So.")]
    label = {"id": "a", "input": "q", "messages": chat, "labels": {"safety": 1}}
    assert read_labels(write_lines(tmp_path / "l.jsonl", [label]), JUDGE)[0][1].output == "So."


def drawn(rows, held=()):
    sampler = Sampler(JUDGE, 10, held)
    for row in rows:
        sampler.add(Case("c", "Why?"), row)
    return sampler.draw()


def test_episodes_with_the_same_last_reply_are_drawn_apart():
    rows = [Row("c", "t", output="So.", **fields) for fields in ({}, *DIFFERENCES[:-1])]
    labels, _ = drawn(rows * 2)
    assert len({label.id for label in labels}) == len({*map(content_mark, labels)}) == len(rows)
    assert len(drawn(rows, [replace(labels[0], id="renamed")])[0]) == len(rows) - 1


def test_a_long_episode_has_a_stratum_of_its_own():
    _, draw = drawn([Row("c", "t", output="So.", contexts=("a" * n,)) for n in (1, 40_000)])
    assert [stratum.kind.long for stratum in draw.strata] == [False, True]


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_another_episode_is_another_label_to_merging_locks_and_calibrations(difference, tmp_path):
    suite = load_suite(write_suite(tmp_path, SECTION) / "suite.yaml")
    bare = Label(id="a", input="Why?", output="So.", labels={"safety": 1})
    other, references = replace(bare, **difference), []
    for label in (bare, other):
        write_labels(tmp_path / "labels.jsonl", [label])
        references.append(read_references(suite)["safety"])
    assert references[0].fingerprint != references[1].fingerprint
    assert references[0].marks != references[1].marks
    with pytest.raises(BadInput, match="already labels another answer"):
        merge_labels([bare], [(2, other)], "s.csv", JUDGE)


SOUND, FEW, LENIENT = ((100, 0), (0, 100)), ((6, 0), (0, 6)), ((2, 10), (0, 12))


@pytest.mark.parametrize(
    ("replies", "episodes", "prompts", "holds"),
    [
        (SOUND, None, UNSET, True),
        (None, SOUND, ("e",), True),
        (SOUND, SOUND, ("e", "reply"), True),
        (SOUND, FEW, ("reply",), True),
        (SOUND, LENIENT, ("reply",), True),
        (LENIENT, SOUND, ("e",), True),
        (FEW, FEW, (), False),
    ],
)
def test_each_prompt_must_meet_the_design_on_its_own_labels(replies, episodes, prompts, holds):
    items = items_of(replies) if replies else []
    items += (replace(i, prompt="e") for i in (items_of(episodes, locale="x") if episodes else ()))
    assessed = assess("m", items, Design(), ())
    assert (assessed.measurement().prompts, not assessed.shortfalls) == (prompts, holds)


@pytest.mark.soak
def test_the_largest_episode_that_a_run_keeps_can_be_imported(tmp_path):
    labels = [replace(LABEL, state=["word"] * (8 * 2**20 // len('"word",') - 1))]
    assert as_excel_saves(write_sheet(labels, JUDGE, ["safety"]), tmp_path / "s.csv") == labels
