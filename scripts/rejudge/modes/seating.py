"""Being renamed: import from `rejudge.modes.ordering`."""

from rejudge.modes.ordering import Arms, Ordering

Seating = Ordering
__all__ = ["Arms", "Seating"]
