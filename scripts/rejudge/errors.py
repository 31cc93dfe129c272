"""The errors that a user can cause. Each says what is wrong, where, and what to do about it."""

from collections.abc import Iterable


class RejudgeError(Exception):
    """The base of every error that is shown without a traceback."""

    exit_code = 1


class InputError(RejudgeError):
    """A file, setting or argument cannot be used as it is."""

    exit_code = 2


class GateError(RejudgeError):
    """A judge has not earned the right to score."""

    exit_code = 3


class CostCapError(RejudgeError):
    """The next call does not fit under a cost cap."""


class ProviderError(RejudgeError):
    """A provider refused, or kept failing."""


class BatchPendingError(RejudgeError):
    """Replies are still in a provider's batch."""


class StoreError(RejudgeError):
    """A verdict is damaged or missing, or cannot be written."""


class UnreadableStoreError(StoreError, InputError):
    """A part of the store cannot be looked at, which is bad input as it is anywhere under data/."""


class SchemaViolationError(RejudgeError):
    """A reply is not the JSON object that was asked for. `cause` names the kind of fault."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause


def name_some(names: Iterable[object], limit: int = 10) -> str:
    """List the first few names for a message, and count the rest."""
    listed = [str(name) for name in names]
    rest = len(listed) - limit
    return ", ".join(listed[:limit]) + (f" and {rest:,} more" if rest > 0 else "")
