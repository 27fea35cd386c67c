"""Runs methods on golden sets, and reports their accuracy and cost."""
