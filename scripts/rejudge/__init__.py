"""Re-measure frozen model outputs with LLM judges."""
