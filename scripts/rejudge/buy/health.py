"""What a judge's calls have shown so far, so that a judge whose calls are in vain is stopped early."""

from collections.abc import Iterator

from rejudge.buy.orders import Order
from rejudge.buy.providers.base import Failure
from rejudge.errors import ProviderError
from rejudge.inputs.scorer import Judge
from rejudge.keyset import KeySet
from rejudge.modes.replies import TRUNCATED
from rejudge.store.verdicts import Verdict

TOLERATED_CUT_OFF = 0.15  # the share of replies; each of them is paid for twice
_CUT_OFF_IN_ONE_ITEM = 20
_UNPARSED_IN_A_ROW = 100
_FIRST_CALLS = 3


class JudgeChangedError(ProviderError):
    """A judge no longer gives the verdicts that it gave."""


class Health:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.busy = self.replies = 0
        self.stopped: ProviderError | None = None
        self.last_success = 0.0  # when the latest call that got a reply was sent
        self.last_failure = 0.0
        self.failed: dict[str, tuple[Order, Failure]] = {}  # set aside until it is known whose fault they are
        self.answered = KeySet()
        self.patience: float = _FIRST_CALLS
        self.cut_off: list[Order] = []  # with a raised limit, and not yet in the queue
        self.models: set[str] | None = None  # those whose verdicts may be stored; with None, any
        self.withheld: list[tuple[Order, Verdict]] = []  # by other models
        self._truncated = self._unparsed_in_a_row = self._failed_in_a_row = 0
        self._truncated_sources: set[int] = set()

    @property
    def must_wait(self) -> bool:
        """Until whole replies come back, a wrong key, model or token limit costs only a few calls."""
        return self.replies == self._truncated and self.busy >= _FIRST_CALLS

    @property
    def is_failing(self) -> bool:
        """Whether so many requests fail that the fault may lie with the server or the settings."""
        return self._failed_in_a_row >= self.patience or len(self.failed) > max(2 * self.patience, self.replies)

    def forgive(self, afresh: bool = False) -> None:
        """The failures so far look like their requests' own. Each review costs a little, so they get rarer."""
        self.patience = _FIRST_CALLS if afresh else max(2 * self.patience, len(self.failed))
        self._failed_in_a_row = 0

    def set_aside(self, order: Order, failure: Failure, at: float) -> None:
        self.failed[order.request.key] = order, failure
        self.last_failure = max(self.last_failure, at)
        self._failed_in_a_row += 1

    def accepts(self, model: str) -> bool:
        if self.models is None or not model:
            return True
        self.models = self.models or {model}
        return model in self.models

    def note_success(self, sent: float) -> None:
        self.last_success = max(self.last_success, sent)
        self._failed_in_a_row = 0

    def observe(self, order: Order, cause: str | None) -> None:
        """Note a paid reply, and why it did not parse."""
        self.replies += 1
        self.answered.add(order.request.key)
        self._unparsed_in_a_row = self._unparsed_in_a_row + 1 if cause else 0
        if cause == TRUNCATED:
            self._truncated += 1
            self._truncated_sources.add(hash(order.request.prompt.prefix))
            # One hard item can have hundreds of calls, all in a row.
            if len(self._truncated_sources) > 1 or self._truncated >= _CUT_OFF_IN_ONE_ITEM:
                self.stopped = self.stopped or explain_truncation(self.judge, self._truncated, self.replies)
        if self._unparsed_in_a_row >= _UNPARSED_IN_A_ROW:
            self.stopped = ProviderError(
                f"judge `{self.judge.name}` was stopped: {_UNPARSED_IN_A_ROW} replies running were unparsed ({cause}). "
                "Use a model and server that follow a JSON schema, or check the `prompt`."
            )

    def release_cut_off(self, is_idle: bool) -> Iterator[Order]:
        """They wait while it is still open whether the judge will be stopped, which would waste them."""
        while self.cut_off and (is_idle or self._truncated <= TOLERATED_CUT_OFF * self.replies):
            yield self.cut_off.pop()

    def explain(self, problem: object) -> ProviderError:
        doctor = "" if self.replies else " `rejudge doctor` checks each setting."
        resume = "All that was bought is kept; the same command goes on from here."
        return ProviderError(f"judge `{self.judge.name}`: {problem}{doctor} {resume}")


def count_most_raised(replies: int, jobs: int) -> int:
    """How many of these replies can be cut off and asked again before the judge is stopped. Each job counts its own."""
    return int(jobs * _CUT_OFF_IN_ONE_ITEM + TOLERATED_CUT_OFF * replies)


def explain_truncation(judge: Judge, truncated: int, replies: int) -> ProviderError | None:
    """An error if clearly more replies are cut off than is tolerated: 5 of 5, 7 of 20, or 19 of 100."""
    if truncated < 4 + TOLERATED_CUT_OFF * replies:
        return None
    return ProviderError(
        f"judge `{judge.name}` was stopped: {truncated:,} of its {replies:,} replies were truncated at "
        f"`max_tokens: {judge.max_tokens}`. Raise `max_tokens`, which has to cover reasoning too, or lower `reasoning`."
    )
