"""How the hosted providers differ, as data. Importing this imports no SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    key_variables: tuple[str, ...]  # the first that is set wins
    url_variable: str
    default_url: str
    settings: Mapping[str, Any] = field(default_factory=dict)  # sent with every request
    least_output: int = 1  # a lower limit is rejected
    takes_temperature: bool = True
    takes_seed: bool = False
    gives_logprobs: bool = False


OPENAI = Provider(
    "openai",
    ("OPENAI_API_KEY",),
    "OPENAI_BASE_URL",
    "https://api.openai.com/v1",
    settings={"openai_store": False},  # or the Responses API keeps the prompt
    least_output=16,
    gives_logprobs=True,
)
ANTHROPIC = Provider(
    "anthropic",
    ("ANTHROPIC_API_KEY",),
    "ANTHROPIC_BASE_URL",
    "https://api.anthropic.com",
    takes_temperature=False,  # the API version that its SDK speaks rejects it for every model
)
GEMINI = Provider(
    "gemini",
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "GOOGLE_GEMINI_BASE_URL",
    "https://generativelanguage.googleapis.com",
    takes_seed=True,
)
PROVIDERS = {"openai": OPENAI, "anthropic": ANTHROPIC, "gemini": GEMINI, "google": GEMINI}
