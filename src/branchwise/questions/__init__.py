"""`ask`: rival answers to a question as branches, each with evidence of its own."""

from branchwise.questions.api import ask, ask_async

__all__ = ["ask", "ask_async"]
