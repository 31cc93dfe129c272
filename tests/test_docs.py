"""The manual's generated lists are current, and its links lead somewhere."""

import re
import runpy

from support.study import ROOT


def test_the_lists_of_commands_and_keys_are_current():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    pages = {page.name: page.read_text() for page in generator["list_pages"]()}
    assert [name for name, text in pages.items() if generator["fill"](text) != text] == [], "run docs/generate.py"
    listed = {name for text in pages.values() for name in re.findall(r"<!-- generated: (\S+)", text)}
    assert listed >= {"commands", "config", "scorer", "code-scorer", "run", "dataset"}


def test_every_link_leads_to_a_page_and_a_heading():
    for page in [*ROOT.glob("*.md"), ROOT / "config/README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    page.name,
                    anchor,
                )
