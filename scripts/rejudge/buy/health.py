"""Noticing early that a judge's replies are being paid for in vain."""

from rejudge.errors import ProviderError
from rejudge.inputs.scorer import Judge
from rejudge.modes.replies import TRUNCATED

TRUNCATED_IN_A_ROW = 5
_UNPARSED_IN_A_ROW = 100
_FIRST_CALLS = 3


class Health:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.busy = 0
        self.stopped: ProviderError | None = None
        self._proven = False
        self._truncated = self._unparsed = 0

    @property
    def must_wait(self) -> bool:
        """Until one whole reply has come back, a wrong key, model or token limit costs only a few calls."""
        return not self._proven and self.busy >= _FIRST_CALLS

    def observe(self, cause: str | None) -> None:
        """Note a paid reply, and why it did not parse."""
        self._proven |= cause != TRUNCATED
        self._truncated = self._truncated + 1 if cause == TRUNCATED else 0
        self._unparsed = self._unparsed + 1 if cause else 0
        if self._truncated >= TRUNCATED_IN_A_ROW:
            self.stopped = explain_truncation(self.judge)
        elif self._unparsed >= _UNPARSED_IN_A_ROW:
            self.stopped = ProviderError(
                f"judge `{self.judge.name}` was stopped: {_UNPARSED_IN_A_ROW} replies running were unparsed ({cause}). "
                "Use a model and server that follow a JSON schema, or check the `prompt`."
            )


def explain_truncation(judge: Judge) -> ProviderError:
    return ProviderError(
        f"judge `{judge.name}` was stopped: its replies keep being truncated at `max_tokens: {judge.max_tokens}`. "
        "Raise `max_tokens`, which has to cover reasoning too, or lower `reasoning`."
    )
