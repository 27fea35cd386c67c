"""Reads an incident's logs, metrics, traces and change records, and detects what changed in them."""
