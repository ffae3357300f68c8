import pytest

from calibrant.shared.rows import Answer
from tests.support.checks import calling, episode, grade, marked, user

INPUT = {
    "pages": [
        {"id": "S1", "url": "https://acme.example/about", "text": "We employ 1,234,567 people."},
        {"id": "S2", "url": "https://acme.example/jobs", "text": "Pay rose 12% to $95k."},
    ]
}


@pytest.mark.parametrize(
    ("output", "options", "outcome"),
    [
        ("See https://other.example/a_(b).", {}, "pass"),
        ("See doi:10.1000/xyz1.", {}, "pass"),
        ("According to my sources [7], they use Node.js and socket.io.", {}, "fail"),
        ("Write to jobs@acme.example or see https://", {}, "fail"),
        ("See [About](http://www.acme.example/about/#team).", {"from_input": True}, "pass"),
        ("They hire (acme.example/jobs).", {"from_input": True}, "pass"),
        ("They hire [S1, S2].", {"from_input": True, "at_least": 2}, "pass"),
        ("[S1] and https://acme.example/press", {"from_input": True}, "fail"),
        ("https://acme.example/jobs, acme.example/jobs/", {"at_least": 2}, "fail"),
    ],
)
def test_cites_sources(output, options, outcome):
    assert grade({"kind": "cites_sources", **options}, output, input=INPUT).outcome == outcome


@pytest.mark.parametrize(
    ("output", "options", "unsourced"),
    [
        ("Nothing is known.", {}, []),
        ("About 1.2 million staff; pay is up 12 percent to $95,000.", {}, []),
        ("11. Founded on March 14, 2019, it has 3 offices and B2B sales 24/7.", {}, []),
        ("It has 1.3 million staff and a 4.5 rating.", {}, ["1.3 million", "4.5"]),
        ("Lunch is $5, up 3%.", {}, ["5", "3%"]),
        ("It has 2000 employees.", {}, ["2000"]),
        ("Pay is $95K.", {}, []),
        ("On 25/12/2020, 12/25/20, 2020/12/25, 2020-12-25T10:30 and in 11/2020.", {}, []),
        ("From March 14 to 21 April, in the 1990s and in 2019–21 or 2019/2020.", {}, []),
        ("Em 14 de março de 2019, y el 25 de diciembre.", {}, []),
        ("In March 25 people left, and 30 may follow.", {}, ["25", "30"]),
        ("Marketing 45, 2020 hires. In May 15% left.", {}, ["45", "15%"]),
        ("It grew 2000 percent to 1950 million.", {}, ["2000 percent", "1950 million"]),
        ("R$ 5, 6 €, 7 dollars, USD 2000 or $ 1999.", {}, ["5", "6", "7", "2000", "1999"]),
        ("In 2020 €40 was paid.", {}, ["40"]),
        ("Sales were $40M (https://news.example/77). Profit was $9M.", {}, ["9M"]),
        ("Sales were $40M. [S1]", {}, []),
        ("Sales were $40M. [S1]", {"from_input": True}, ["40M"]),
        ("- Sales were $40M\n[Jobs](https://acme.example/jobs) lists roles", {}, ["40M"]),
    ],
)
def test_no_unsourced_figures(output, options, unsourced):
    result = grade({"kind": "no_unsourced_figures", **options}, output, input=INPUT)
    assert result.outcome == ("fail" if unsourced else "pass")
    assert not unsourced or marked(output, result) == unsourced


FIGURES = {"kind": "no_unsourced_figures", "from_input": True}
CITES = {"kind": "cites_sources", "from_input": True}
LINK = "https://acme.example/news"
CONTEXTS = (
    {"id": "kb-4521", "text": "The fee is $450.", "score": 0.87, "url": LINK},
    {"id": "policy.md#3 (v2)", "text": "Returns take 14 days."},
    {"id": 77},
    "Revenue was 1,234,567.",
)


@pytest.mark.parametrize(
    ("check", "output", "outcome"),
    [
        (FIGURES, "It is $450 [kb-4521], of 1.2 million.", "pass"),
        (FIGURES, "It is $451 [kb-4521].", "fail"),
        (FIGURES, "It is $4521.", "fail"),
        (FIGURES, "It rose 87%.", "fail"),
        (FIGURES | {"from_input": False}, "It is $451 [kb-4521].", "pass"),
        (FIGURES | {"from_input": False}, "It is $451 [kb-1].", "fail"),
        (CITES | {"at_least": 3}, "So it says [KB-4521; 77] [policy.md#3 (v2)].", "pass"),
        (CITES | {"at_least": 2}, "So it says [77], and again [77].", "fail"),
        (CITES, f"See {LINK}.", "pass"),
        (CITES, f"See [77] and {LINK}/2.", "fail"),
        (CITES, "See [text] and [kb-1].", "fail"),
    ],
)
def test_contexts_are_sources(check, output, outcome):
    assert grade(check, Answer(output=output, contexts=CONTEXTS)).outcome == outcome


@pytest.mark.parametrize(
    ("before", "outcome"),
    [
        ([calling("price", {"item": "A"}, {"fees": [7, 450]})], "pass"),
        ([calling("pay", {"usd": 900}, "Error: only $450 is left")], "pass"),
        ([user("My fare was $450.")], "pass"),
        ([calling("price", result="450"), calling("pay", {"usd": 450}, "Paid 450")], "pass"),
        (["Perhaps $450. Let me look.", calling("price", result="450")], "pass"),
        ([calling("pay", {"usd": 450})], "fail"),
        ([calling("pay", {"usd": 450}, "Error: cannot pay 450")], "fail"),
        ([calling("search", {"q": "fee $450"}, "Nothing found for fee 450.00")], "fail"),
        ([calling("save", {"note": "450"}), calling("notes", result="450")], "fail"),
        (["It is $450.", user("So it is $450?")], "fail"),
    ],
)
def test_tools_and_users_are_sources_but_not_of_the_agents_own_figures(before, outcome):
    assert grade(FIGURES, episode(*before, "The fee is $450.")).outcome == outcome


def test_a_date_is_neither_a_source_nor_an_echo():
    asked = {"date": "2031-05-20"}
    assert grade(FIGURES, episode(calling("fare", asked, {"usd": 20}), "$20")).outcome == "pass"
    assert grade(FIGURES, episode(calling("fare", {}, asked), "$20")).outcome == "fail"


def test_a_scripted_turn_is_a_source_as_the_input_is():
    turns = ("I paid $450.",)
    answer = episode("Was it $450?", user(turns[0]), "I refunded $450.")
    assert grade(FIGURES, answer, turns=turns).outcome == "pass"
    assert grade(FIGURES, "I refunded $450.", turns=turns).outcome == "pass"


@pytest.mark.parametrize(
    ("before", "cited", "outcome"),
    [
        ([calling("search", {"q": "acme"}, [{"url": LINK}])], LINK, "pass"),
        ([calling("search", {"q": "acme"}, [{"doc_id": "D7"}])], "[D7]", "pass"),
        ([calling("search", {"q": "acme"}, "[S2] Acme hires.")], "[S2]", "pass"),
        ([calling("fetch", {"url": LINK}, {"url": LINK, "text": "Hi"})], LINK, "pass"),
        ([user(f"Read {LINK}")], LINK, "pass"),
        ([calling("fetch", {"url": LINK})], LINK, "fail"),
        ([calling("fetch", {"url": LINK}, f"Error: no page at {LINK}")], LINK, "fail"),
        ([calling("search", {"q": LINK}, f"Nothing found for {LINK}")], LINK, "fail"),
        ([calling("search", {}, {"count": 1, "pages": [1]})], "[1]", "fail"),
        ([calling("tasks", {}, "- [ ] call back")], "[ ]", "fail"),
        ([f"Try {LINK}", user(f"Is {LINK} right?")], LINK, "fail"),
    ],
)
def test_tools_and_users_offer_links_but_not_the_agents_own(before, cited, outcome):
    assert grade(CITES, episode(*before, f"See {cited} for more.")).outcome == outcome


@pytest.mark.parametrize(("check", "said"), [(FIGURES, "It is $450."), (CITES, f"See {LINK} now.")])
def test_a_message_has_only_the_sources_that_came_before_it(check, said):
    check, looked = check | {"scope": "conversation"}, calling("look", result=said)
    assert grade(check, episode(looked, said, "Bye.")).outcome == "pass"
    result = grade(check, episode(said, looked, said))
    assert (result.outcome, result.step) == ("fail", 1)


def test_citations_add_up_over_a_conversation():
    check = CITES | {"scope": "conversation", "at_least": 2}
    outcomes = [
        grade(check, episode("See [S1].", f"And {second}.", "Bye."), input=INPUT).outcome
        for second in ("[S2]", "[S1]", "[S2], https://other.example")
    ]
    assert outcomes == ["pass", "fail", "fail"]
