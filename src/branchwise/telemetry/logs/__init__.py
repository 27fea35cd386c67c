"""Reads logs, of any format, into entries."""
