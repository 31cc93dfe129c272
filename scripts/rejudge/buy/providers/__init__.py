"""One adapter per protocol. A vendor's SDK is imported only when a call has to be made."""
