"""What the results of a batch come to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rejudge.buy.batch_records import Batch
from rejudge.buy.prices import Tariff
from rejudge.buy.providers.base import Failure, Outcome, Reply, Trouble
from rejudge.buy.receipts import build_rejection, build_verdict, explain_unread
from rejudge.errors import ProviderError
from rejudge.plan.requests import describe_request
from rejudge.store.verdicts import Verdict


@dataclass
class Results:
    """Each is by request."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    lost: dict[str, float] = field(default_factory=dict)  # what may have been billed without giving a verdict
    error: ProviderError | None = None  # ends the build once the rest is stored


def read_results(batch: Batch, outcomes: Mapping[str, Outcome], tariff: Tariff) -> Results:
    """A rejection is the request's own verdict if most of the batch was answered."""
    unanswered = outcomes.get("") or Failure("The batch gave no result for it.", Trouble.TRANSIENT, billed=True)
    mostly_answered = 2 * sum(isinstance(outcome, Reply) for outcome in outcomes.values()) > len(batch.requests)
    results = Results()
    for key, entry in batch.requests.items():
        outcome = outcomes.get(f"{key}-{batch.name}", unanswered)
        if isinstance(outcome, Failure):
            if not (mostly_answered and outcome.trouble is Trouble.REJECTED):
                results.failures[key] = outcome
                results.lost |= {key: entry.worst_usd} if outcome.billed else {}
                continue
            outcome = build_rejection(outcome)
        asked = describe_request(tariff.judge, entry.prompt, entry.repeat)
        limit = entry.max_tokens or tariff.judge.max_tokens
        verdict = build_verdict(asked, entry.attempt, limit, outcome, tariff, entry.worst_usd, batch.sent_at or 0)
        if error := explain_unread(outcome, entry.fewest_tokens, tariff):
            results.error, results.lost[key] = error, verdict.cost_usd
        else:
            results.verdicts[key] = verdict
    return results
