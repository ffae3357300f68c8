import pytest

from tests.support.checks import grade, marked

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
