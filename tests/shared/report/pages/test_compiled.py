import jinja2

from calibrant.shared.report.pages.compiled import CompiledTemplates


def rendered(module, source, **options):
    pages = jinja2.Environment(
        loader=jinja2.DictLoader({"page": source}),
        bytecode_cache=CompiledTemplates(str(module)),
        **options,
    )
    return pages.get_template("page").render(text="<")


def test_code_is_reused_until_the_template_or_the_options_are_edited(tmp_path):
    (tmp_path / "__pycache__").mkdir()
    module = tmp_path / "views.py"
    module.write_text("autoescape = False")
    assert rendered(module, "{{ text }}") == "<"
    assert rendered(module, "{{ text }}", autoescape=True) == "<"
    module.write_text("autoescape = True")
    assert rendered(module, "{{ text }}", autoescape=True) == "&lt;"
    assert rendered(module, "{{ text }}!", autoescape=True) == "&lt;!"


def test_a_page_is_filled_where_nothing_can_be_kept(tmp_path):
    (module := tmp_path / "views.py").touch()
    assert rendered(module, "{{ text }}") == "<"
    assert list(tmp_path.iterdir()) == [module]
