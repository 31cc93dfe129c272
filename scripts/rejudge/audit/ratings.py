"""The ratings that make up a scorer's audit."""

from rejudge.plan.passes import Pass
from rejudge.plan.sheets.rated import Rated
from rejudge.plan.sheets.validation import Sheets as Sheets

Audit = Rated
load_sheets, hash_sheets = Sheets.load, Sheets.digest


def attach_ratings(plan: Pass, sheets: Sheets) -> Rated | None:
    return sheets.attach_audit(plan.judging_set)
