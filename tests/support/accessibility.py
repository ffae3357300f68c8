"""axe-core's verdict on the page that a tab shows."""

from axe_playwright_python.base import AXE_SCRIPT

_OPEN_ALL = "document.querySelectorAll('details').forEach(part => part.open = true)"
_RUN = "options => axe.run(options).then(result => result.violations)"
_OPTIONS = {"resultTypes": ["violations"], "selectors": False}
# Colour is all that the two schemes differ in.
_RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}


def serious_faults(page):
    """In the light scheme and in the dark, with every folded part open."""
    page.evaluate(_OPEN_ALL)
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme, rules in _RULES.items():
        page.emulate_media(color_scheme=scheme)
        found += [
            f"{scheme}, {fault['id']}: {node['html'][:200]} {node['failureSummary']}"
            for fault in page.evaluate(_RUN, _OPTIONS | rules)
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"][:3]
        ]
    page.emulate_media(color_scheme="light")
    return found
