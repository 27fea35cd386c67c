"""The `branchwise` command: parse, call the library, render."""

from branchwise.cli.app import main

__all__ = ["main"]
