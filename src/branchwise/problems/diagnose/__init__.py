"""`diagnose`: an incident's cause, from its logs, metrics and change records."""
