"""Which of a user's files count as the code of a check."""

import pytest

from calibrant.shared.checks.imports import with_imports

RULES = "src/lib/rules.py"


def tracked(folder, code):
    (folder / "src/lib").mkdir(parents=True)
    (folder / RULES).write_text("")
    (folder / "agent.py").write_text("")
    (folder / "paths.py").write_text("import sys\nsys.path.append('src/lib')")
    (folder / "settings.py").write_text("LIB = os.path.join(HERE, 'src', 'lib')")
    (folder / "src/lib/__init__.py").write_text("__all__ = ['rules']" * ("*" in code))
    (folder / "checks.py").write_text(code.replace("ROOT", str(folder)))
    files = with_imports([folder / "checks.py"], folder)
    return {str(file.relative_to(folder)) for file in files} & {RULES, "agent.py"}


@pytest.mark.parametrize(
    "code",
    [
        "from src.lib import rules",
        "sys.path.insert(0, os.path.join(HERE, 'src', 'lib'))\nimport rules",
        "sys.path.append(str(Path(__file__).parent / 'src/lib'))\nfrom rules import holds",
        "sys.path += [f'{HERE}/src']\nimport lib.rules",
        "sys.path.append('ROOT/src/lib')\nimport rules",
        "site.addsitedir('src/lib')\nimport rules",
        "import paths, rules",
        "from settings import LIB\nsys.path.append(LIB)\nimport rules",
        "from src.lib import *",
        "importlib.import_module('src.lib.rules')",
        "__import__('src.lib.rules')",
        "spec_from_file_location('r', HERE / 'src' / 'lib' / 'rules.py')",
        "runpy.run_path('src/lib/rules.py')",
    ],
)
def test_a_helper_counts_however_it_is_imported(tmp_path, code):
    assert tracked(tmp_path, code) == {RULES}


@pytest.mark.parametrize(
    "code",
    [
        "import rules\nwho, where = 'agent', 'src/lib'",
        "sys.path.append('src/lib')\nwho = ['agent', '', '/', '\\0', 'x' * 9, '\\ud800', '..']",
        "def broken(:",
    ],
)
def test_a_file_that_is_only_mentioned_does_not(tmp_path, code):
    assert tracked(tmp_path, code) == set()


@pytest.mark.parametrize(
    "path",
    ["Path(__file__).parent.parent / 'common'", "dirname(dirname(f)) + '/common'", "'../common'"],
)
def test_a_helper_beside_the_suites_folder_counts(tmp_path, path):
    helper, checks = tmp_path / "common/rules.py", tmp_path / "suite/checks.py"
    for file, code in (helper, ""), (checks, f"sys.path.append({path})\nimport rules"):
        file.parent.mkdir()
        file.write_text(code)
    assert with_imports([checks], checks.parent).keys() == {checks, helper}
