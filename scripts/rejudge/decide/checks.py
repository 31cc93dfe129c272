"""What `check` found, as text, as Markdown and as JUnit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from rejudge.decide.wording import find_exit_code, format_markdown, quote_cell, state_evidence, state_finding
from rejudge.display import escape_controls
from rejudge.inputs.documents import Document
from rejudge.inputs.scorer import Scorer
from rejudge.results.check import check_summary

_COMMENT_CHARACTERS = 60_000


@dataclass(frozen=True)
class Check:
    scorer_id: str
    name: str
    found: str
    exit_code: int
    markdown: str = ""  # a comparison's details


def list_checks(scorer: Scorer, summary: Document) -> Iterator[Check]:
    if found := summary.get("comparison"):
        text = " ".join([f"{state_finding(found)}.", *state_evidence(summary)])
        name = f"{found['arm']} against {found['against']}"
        yield Check(scorer.scorer_id, name, text, find_exit_code(found), format_markdown(summary))
        return
    findings = list(check_summary(scorer, summary)) or [(True, f"{summary['status']}; it has no `thresholds`")]
    for passed, text in findings:
        yield Check(scorer.scorer_id, text.rpartition(": ")[0] or "the gate", text, int(not passed))


def choose_exit_code(checks: Sequence[Check]) -> int:
    """Shown to be worse comes first, and undecided last."""
    codes = {check.exit_code for check in checks}
    return next((code for code in (4, 3, 2, 1, 5) if code in codes), max(codes, default=0))


def format_checks(checks: Sequence[Check]) -> str:
    return "\n".join(
        f"{'FAILED' if check.exit_code else 'ok    '} {check.scorer_id}: {check.found}" for check in checks
    )


def format_comment(checks: Sequence[Check]) -> str:
    """Failures come first, so that they are what stays where not all fits into one comment."""
    checks = sorted(checks, key=lambda check: not check.exit_code)
    failed = sum(bool(check.exit_code) for check in checks)
    parts = [
        f"## rejudge: {f'{failed} of {len(checks)} checks failed' if failed else 'all checks passed'}\n\n",
        "| Result | Scorer | Found |\n| --- | --- | --- |\n",
        *(
            f"| {'**failed**' if c.exit_code else 'ok'} | {quote_cell(c.scorer_id)} | {quote_cell(c.found, 600)} |\n"
            for c in checks
        ),
        *(f"\n{check.markdown}" for check in checks if check.markdown),
    ]
    comment = ""
    for part in parts:
        if len(comment) + len(part) > _COMMENT_CHARACTERS:
            return f"{comment}\nThe rest does not fit into a comment. See the job's log.\n"
        comment += part
    return comment


def format_junit(checks: Sequence[Check]) -> str:
    def clean(text: str) -> str:
        """XML cannot hold control characters, or these two."""
        return escape_controls(text).replace("\ufffe", "").replace("\uffff", "")

    failures = sum(bool(check.exit_code) for check in checks)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="rejudge", tests=str(len(checks)), failures=str(failures))
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.scorer_id, name=clean(check.name))
        if check.exit_code:
            ElementTree.SubElement(case, "failure", message=clean(check.found), type=f"exit {check.exit_code}")
        ElementTree.SubElement(case, "system-out").text = clean(check.found)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, encoding="unicode")}\n'
