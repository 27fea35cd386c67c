"""Reads distributed traces into calls, latencies and failures."""
