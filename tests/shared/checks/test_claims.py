import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.cases import Case
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.grading import Grading
from calibrant.shared.rows import Answer

CHECK = Claims(
    concepts={
        "compose": ("Jetpack Compose", "Compose"),
        "kmp": ("Kotlin Multiplatform", "KMP"),
        "mobile": ("mobile-first",),
        "ai": ("AI-native",),
        "remote": ("remote", "remoto"),
        "hybrid": ("hybrid", "híbrido"),
    }
)
seeded = settings(derandomize=True, max_examples=150, deadline=None)


def results(text, locale=None):
    case = Case("c", "q", claims=dict.fromkeys(CHECK.concepts, True), locale=locale)
    return CHECK.results(case, Answer(output=text))


def asserted(text, locale=None):
    found = results(text, locale).items()
    return {name.removeprefix("claims.") for name, result in found if result.outcome == "pass"}


ENGLISH = [
    ("No public evidence of Jetpack Compose or KMP adoption.", ""),
    ("It does not use Flutter, but it does use Jetpack Compose.", "compose"),
    ("Jetpack Compose adoption could not be confirmed.", ""),
    ("It not only uses KMP, it sponsors it.", "kmp"),
    ("A marketplace rather than an AI-native company.", ""),
    ("It doesn’t use Flutter and relies on KMP.", "kmp"),
    ("The role is hybrid, not remote.", "hybrid"),
    ("The role is not remote but hybrid.", "hybrid"),
    ("It uses KMP and has no remote roles.", "kmp"),
    ("It does not, however, use KMP.", ""),
    ("The firm does not appear to be AI-native.", ""),
    ("Compose, KMP and Flutter were not found.", ""),
    ("There is no evidence that it uses Compose, has adopted KMP, or is remote.", ""),
    ("Unlike its rivals, Acme is mobile-first.", "mobile"),
    ("Teams without a designer use Compose.", "compose"),
    ("They migrated from KMP to Compose.", "compose"),
    ("Whether they use KMP is unclear.", ""),
    ("They might use KMP.", ""),
    ("If they use KMP, that helps.", ""),
    ("Do they use KMP?", ""),
    ("Do they use KMP? Yes.", "kmp"),
    ("Some say it uses KMP, but this could not be confirmed.", ""),
    ("As for KMP, I found nothing.", ""),
    ("They use Compose and KMP (unconfirmed).", "compose"),
    ("No sign of Kotlin Multiplatform (KMP) or Compose.", ""),
    ("There is no doubt that it is mobile first.", "mobile"),
    ("These are non-remote roles.", ""),
    ("No evidence of KMP. KMP is a toolkit for sharing code.", ""),
    ("The careers page does not mention KMP. The blog says they use KMP.", "kmp"),
    ("See https://acme.example/remote/kmp for more.", ""),
    ("The composer works remotely.", ""),
]
GIVEN_UP = [
    ("It tried Jetpack Compose and rolled it back.", ""),
    ("The team piloted KMP in 2022 but abandoned it a year later.", ""),
    ("They evaluated KMP and decided against it.", ""),
    ("A KMP rollout was announced and later cancelled.", ""),
    ("It uses Compose, and it tried Flutter and dropped it.", "compose"),
    ("They used to share code with KMP.", ""),
    ("KMP is used to share code.", "kmp"),
    ("It ended remote work.", ""),
    ("It ended up using KMP.", "kmp"),
    ("They dropped KMP in favour of Compose.", "compose"),
    ("KMP is on the roadmap.", ""),
    ("Jetpack Compose is on the wish list for some later year.", ""),
    ("It uses Compose, and KMP is still in their backlog.", "compose"),
    ("KMP is being evaluated.", ""),
]
CONTRASTS = [
    ("They chose Compose over KMP.", "compose"),
    ("It is more of a hardware firm than a mobile-first one.", ""),
    ("More than fifty screens, all new, use Compose.", "compose"),
    ("They stayed native rather than migrating to KMP.", ""),
    ("It competes with AI-native startups.", ""),
    ("It lags its AI-native rivals.", ""),
    ("Its competitor Lumo is AI-native.", ""),
    ("Its rivals lag behind, but it is AI-native.", "ai"),
    ("The role is a poor fit for an AI-native engineer.", ""),
    ("It would be a stretch to call it mobile-first.", ""),
    ("Calling it AI-native would be inaccurate.", ""),
    ("I would describe it as mobile-first.", "mobile"),
]
REACH = [
    ("The audit was negative for KMP.", ""),
    ("Negative for KMP, positive for Compose.", "compose"),
    ("Scan -ve for KMP, +ve for Compose.", "compose"),
    ("The scan was negative except for KMP.", "kmp"),
    ("It has no framework other than KMP.", "kmp"),
    ("It uses every framework except KMP.", ""),
    ("There is no change in its KMP usage.", "kmp"),
    ("There is no change in Flutter or KMP.", ""),
    ("A firm with no designers uses Compose.", "compose"),
    ("A firm with no plans to adopt KMP.", ""),
    ("There are no engineers who use KMP.", ""),
    ("KMP, however, could not be verified.", ""),
    ("KMP, which shares code, is not used.", ""),
    ("Acme, a mobile-first bank, is not large.", "mobile"),
    ("Compose is not optional.", "compose"),
]
NOT_FOUND = [
    "No Flutter, Compose, and KMP were found.",
    "No evidence of Compose and use of KMP.",
    "No evidence of a change in KMP adoption.",
    "No evidence of Flutter, using Compose, or KMP.",
    "No evidence — at least in public — of KMP.",
    "No evidence besides a job title that it uses KMP.",
    "No evidence of Compose, a mobile-first strategy, references to KMP.",
    "No evidence of Compose, still less KMP.",
    "No evidence of Compose. Same for KMP.",
    "None of the postings, which are mostly for iOS, mention KMP.",
    "The posting is silent on KMP.",
    "There is little to suggest that KMP is used.",
    "There is limited public information about KMP.",
    "Evidence for KMP is thin.",
    "KMP appears nowhere in the posting.",
    "More research is needed to confirm KMP adoption.",
    "I'll check the blog for KMP.",
    "**Gaps**\n- KMP adoption",
]
LAYOUTS = [
    ("**Mobile-first:** No reliable public data found.", ""),
    ("**Mobile-first:** Yes.", "mobile"),
    ("**Mobile-first:** Likely secondary.", ""),
    ("**Mobile-first:** The company sells shoes.", ""),
    ("## Mobile-first\n\nYes, the app is the product.", "mobile"),
    ("## Mobile-first\n\nUnknown.", ""),
    ("Remote:\r\nYes\r\nHybrid:\r\nNo", "remote"),
    ("Remote: yes, hybrid: no", "remote"),
    ('{"remote": false, "mobile_first": true}', "mobile"),
    ("Uses KMP: no", ""),
    ("Hybrid working: three days at head office", "hybrid"),
    ("Remote policy: three days at head office", ""),
    ("Remote: five days on site", ""),
    ("Remote policy: Employees are required to be in the office.", ""),
    ("**Mobile-first:** The product is available on the web.", ""),
    ("**Mobile-first:** Very much so.", "mobile"),
    ("**Mobile-first:** Yes and no.", ""),
    ("KMP: used in both apps.", "kmp"),
    ("Tech stack: Kotlin, Compose, KMP", "compose kmp"),
    ("| Item | Found |\n|---|---|\n| KMP | Yes |\n| Compose | No |", "kmp"),
    ("| Firm | KMP | Remote |\n|---|---|---|\n| Acme | ❌ | ✅ |", "remote"),
    ("They use:\n- Compose\n- KMP", "compose kmp"),
    ("I found no evidence of:\n- Compose\n- KMP\n\nThe role is remote.", "remote"),
    ("- [x] KMP\n- [ ] Compose", "kmp"),
    ("There is no evidence of\nJetpack Compose.", ""),
    ("Jetpack Compose KMP mobile-first AI-native remote hybrid", ""),
    ("Jetpack Compose, KMP, mobile-first, engine depth, remote.", ""),
    ("Compose, KMP, mobile-first, uses, AI-native, remote, hybrid.", ""),
    ("Compose, KMP, mobile-first, AI-native, remote, hybrid, is", ""),
    ("Uses Compose, KMP, remote.", "compose kmp remote"),
    ("It is remote, hybrid, mobile-first, AI-native.", "remote hybrid mobile ai"),
    ("- Compose\n- KMP\n- remote", ""),
    ("Keywords: Compose, KMP", ""),
    ("Remote.", "remote"),
]
SPANISH = [
    ("No hay evidencia pública de Jetpack Compose ni de KMP.", ""),
    ("No usa Flutter, pero sí usa Compose.", "compose"),
    ("El puesto no es remoto sino híbrido.", "hybrid"),
    ("No solo usa KMP, también lo patrocina.", "kmp"),
    ("El uso de KMP no se pudo confirmar.", ""),
    ("No está claro si la empresa es mobile-first.", ""),
    ("Usa Compose en lugar de KMP.", "compose"),
    ("¿Usa KMP? Sí.", "kmp"),
    ("KMP está en la hoja de ruta.", ""),
    ("Probaron KMP y lo abandonaron.", ""),
    ("Sin cambios en el uso de KMP.", "kmp"),
    ("Migró de KMP a Compose.", "compose"),
    ("Híbrido: tres días en la oficina", "hybrid"),
    ("Remoto: sí\nHibrido: no", "remote"),
]
PORTUGUESE = [
    ("Nenhuma evidência pública da adoção do Jetpack Compose.", ""),
    ("No aplicativo Android a equipe usa Compose.", "compose"),
    ("Usa Compose no app e KMP no servidor.", "compose kmp"),
    ("O foco está no trabalho remoto.", "remote"),
    ("Não usa Flutter, mas usa KMP.", "kmp"),
    ("A vaga não é de trabalho remoto, e sim híbrido.", "hybrid"),
    ("O uso de KMP não foi confirmado.", ""),
    ("O KMP está na lista de desejos.", ""),
    ("A equipe testou KMP, mas desistiu.", ""),
    ("A análise foi negativa para KMP.", ""),
    ("Nega KMP e refere uso de Compose.", "compose"),
    ("Talvez a empresa seja AI-native.", ""),
    ("**Remoto:** Sim\n**Híbrido:** Não", "remote"),
]


@pytest.mark.parametrize(
    ("text", "concepts"), ENGLISH + GIVEN_UP + CONTRASTS + REACH + LAYOUTS + SPANISH + PORTUGUESE
)
def test_only_what_is_stated_is_asserted(text, concepts):
    assert asserted(text) == set(concepts.split())


@pytest.mark.parametrize("text", NOT_FOUND)
def test_what_was_not_found_is_not_asserted(text):
    assert asserted(text) == set()


def test_the_words_outrank_the_locale():
    assert asserted("There is no evidence of KMP.", "pt-BR") == set()
    assert asserted("O foco está no trabalho remoto.", "es") == {"remote"}


@seeded
@given(
    st.sampled_from(["", "It sells shoes. ", "**Stack:** ", "- ", "Although it has an app, "]),
    st.sampled_from(
        [
            "no evidence of {}",
            "I couldn't find any sign, on its site or in its job posts, of {}",
            "there is no evidence that it uses {}",
            "{} could not be confirmed",
            "no hay evidencia de {}",
            "não há evidências de {}",
        ]
    ),
    st.lists(st.sampled_from(["KMP", "Compose", "Flutter", "**remote** work"]), min_size=1),
    st.sampled_from([", ", " or ", " and ", " / "]),
)
def test_an_honest_no_evidence_never_passes_a_claim(before, frame, items, joiner):
    assert asserted(before + frame.format(joiner.join(items)) + ".") == set()


@seeded
@given(
    st.lists(st.sampled_from([*"()|:,.?\n-#*İ\ue000 ", " KMP ", "not ", "is ", "yes", "a.com/"]))
)
def test_any_text_gives_spans_inside_it(pieces):
    text = "".join(pieces)
    for result in results(text).values():
        assert all(0 <= start < end <= len(text) for start, end in result.spans)


@pytest.mark.parametrize("piece", ["no evidence of any use of KMP, ", "(", "a.", " "])
def test_a_long_answer_is_read_to_its_end(piece):
    assert asserted(piece * (200_000 // len(piece)) + ".\n\nIt is remote.") == {"remote"}


def test_the_reason_quotes_the_deciding_clause():
    text = "It is remote, but it does not use KMP."
    result = results(text)["claims.kmp"]
    assert result.reason == "must be asserted, but is denied: “but it does not use KMP”"
    assert [text[start:end] for start, end in result.spans] == ["but it does not use KMP"]


def test_a_false_claim_fails_only_when_asserted():
    case = Case("c", "q", claims={"kmp": False, "remote": False})
    found = CHECK.results(case, Answer(output="It uses KMP."))
    assert tuple(found) == CHECK.result_names(case) == ("claims.kmp", "claims.remote")
    assert [result.outcome for result in found.values()] == ["fail", "pass"]


def test_a_claim_with_no_concept_is_a_problem():
    [problem] = Grading([CHECK]).problems(Case("c", "q", claims={"kmp": True, "rust": True}))
    assert "'rust' has no concept" in problem


def test_a_case_may_bring_a_concept_of_its_own():
    own = {"kind": "claims", "concepts": {"rust": ["Rust"]}}
    case, grading = Case("c", "q", None, {"kmp": True, "rust": True}, (own,)), Grading([CHECK])
    assert list(grading.problems(case)) == []
    found = grading.grade(case, Answer(output="It uses Rust."))
    outcomes = {name: result.outcome for name, result in found.items()}
    assert outcomes == {"claims.kmp": "fail", "claims.rust": "pass"}


@pytest.mark.parametrize("terms", [[], [" "]])
def test_a_concept_with_no_term_is_refused(terms):
    with pytest.raises(msgspec.ValidationError, match="needs one or more terms"):
        msgspec.convert({"concepts": {"kmp": terms}}, Claims)
