"""What people are asked to rate, and what their files say. Validation and audits both read ratings through here."""
