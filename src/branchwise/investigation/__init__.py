"""What `ask`, `diagnose` and `decide` share: hypotheses, lookups, judges and the cited answer."""
