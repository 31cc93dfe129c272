"""Buy the replies that the store lacks, within the caps. This is the only code that touches a network."""
