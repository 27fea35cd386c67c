"""Puts a run together: its options, `solve`, resuming, and batches of runs."""
