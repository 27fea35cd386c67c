"""One protocol for language models, and its back ends: embedded, OpenAI-compatible and hosted."""

from branchwise.models.embedded.progress import progress_to
from branchwise.models.loading import load_model
from branchwise.models.protocol import (
    Model,
    Price,
    PromptTooLong,
    Reply,
    Request,
    SettingRefused,
    Token,
    TryAgain,
)

__all__ = [
    "Model",
    "Price",
    "PromptTooLong",
    "Reply",
    "Request",
    "SettingRefused",
    "Token",
    "TryAgain",
    "load_model",
    "progress_to",
]
