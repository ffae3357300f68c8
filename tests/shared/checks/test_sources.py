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


WINDOW = "Refunds are accepted within 30 days of purchase."


@pytest.mark.parametrize(
    ("asked", "result", "said", "outcome"),
    [
        ({}, "name,qty,price\nbolt,120,450\n", "120 bolts at $450.", "pass"),
        ({}, "name,qty,price\nbolt,120,450\n", "It is $120,450.", "fail"),
        ({}, "Hello,Ana\nIt is 120,450, or so.", "It is $120,450.", "pass"),
        ({}, {"amount_cents": 4999}, "It is $49.99.", "pass"),
        ({"limit": 50}, {"items": [{"price": 50}]}, "It is $50.", "pass"),
        ({"top_k": 30}, WINDOW, "You have 30 days.", "pass"),
        ({"limit": 50}, {"limit": 50, "items": []}, "It is $50.", "fail"),
        ({"limit": 5000}, {"credit": 5000}, "You may spend $5,000.", "fail"),
        ({"limit": 50}, "Here are the top 50 results.", "It is $50.", "fail"),
        ({"q": "is the window 30 days"}, [{"text": WINDOW}], "You have 30 days.", "pass"),
        ({"q": "window 30 days"}, "You asked about window 30 days today.", "30 days.", "fail"),
        ({"q": "window 30 days"}, "We are sorry but nothing has 30 in it.", "30 days.", "fail"),
        ({"note": "30 days"}, WINDOW, "You have 30 days.", "fail"),
        ({"order_id": 48213}, {"order": 48213, "sent": True}, "Order 48213 left.", "pass"),
        ({"order_id": 48213}, {"order": 48213, "sent": True}, "It is $48213.", "fail"),
        ({"order_id": 48213}, {"error": "no order 48213"}, "Order 48213 left.", "fail"),
        ({}, {"id": 450, "status": 200, "key": "3f2a-77-b7"}, "Items 450 and 77.", "pass"),
        ({}, {"id": 450}, "You get $450.", "fail"),
        ({}, {"status": 200}, "You get $200.", "fail"),
        ({}, {"status": "Refunded 200 dollars"}, "You get $200.", "pass"),
        ({}, {"key": "3f2a-77-b7"}, "You get $77.", "fail"),
        ({}, "Error: 404 not found", "It is $404.", "fail"),
        ({}, [{"text": "Hi", "score": 0.87}], "87% agree.", "fail"),
        ({}, {"pupil": "Ana", "score": 0.87}, "She has 87%.", "pass"),
    ],
)
def test_a_tools_number_is_a_source_for_what_it_is(asked, result, said, outcome):
    assert grade(FIGURES, episode(calling("tool", asked, result), said)).outcome == outcome


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (WINDOW * 3, "pass"),
        (f"404 Not Found: {LINK}", "fail"),
        ({"error": "not found", "url": LINK}, "fail"),
        ({"status": 404, "url": LINK, "body": WINDOW * 3}, "fail"),
    ],
)
def test_a_page_may_be_cited_if_it_was_really_fetched(result, outcome):
    answer = episode(calling("fetch", {"url": LINK}, result), f"See {LINK}.")
    assert grade(CITES, answer).outcome == outcome


@pytest.mark.parametrize(
    ("contexts", "said", "outcome"),
    [
        (CONTEXTS, "It is so [kb-4521]. And free [kb-88].", "fail"),
        (CONTEXTS, "It is so [77, 78].", "fail"),
        (CONTEXTS, "It is so [77] [sic], as `fees[3]` shows [see above].", "pass"),
        (CONTEXTS, "It is so [Source: kb-4521].", "pass"),
        (CONTEXTS, "It is so (source: kb-4521).", "pass"),
        (("One.", "Two."), "It is so [2].", "pass"),
        (("One.", "Two."), "It is so [2] [3].", "fail"),
    ],
)
def test_a_real_label_does_not_cover_for_an_invented_one(contexts, said, outcome):
    assert grade(CITES, Answer(output=said, contexts=contexts)).outcome == outcome


def test_a_label_like_a_tools_may_be_invented_too():
    answer = episode(calling("search", {}, [{"doc_id": "D7"}]), "So [D7].", "And so [D9].")
    result = grade(CITES | {"scope": "conversation"}, answer)
    assert (result.outcome, result.step) == ("fail", 3)


@pytest.mark.parametrize("scope", ["last", "conversation"])
def test_a_policy_may_be_given_as_a_source(scope):
    check = FIGURES | {"scope": scope, "given": "Insurance is 30 dollars."}
    outcomes = [grade(check, episode(said)).outcome for said in ("It is $30.", "It is $35.")]
    assert outcomes == ["pass", "fail"]
