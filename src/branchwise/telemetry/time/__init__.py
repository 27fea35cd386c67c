"""Timestamps: their formats, one clock for all files, and the incident's reported time."""
