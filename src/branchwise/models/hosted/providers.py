"""How the hosted providers differ, as data. Importing this imports no SDK."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Provider:
    """A hosted service: where its settings are read from, and which request settings it accepts."""

    name: str
    key_variables: tuple[str, ...]  # the first that is set wins
    url_variable: str
    default_url: str | None = None  # None if its SDK works it out, or the user must give it
    sign_in_advice: str = ""  # for a provider whose SDK finds credentials when there is no key
    settings: Mapping[str, Any] = field(default_factory=dict)  # sent with every request
    min_output_tokens: int = 1  # a lower limit is rejected
    takes_temperature: bool = True
    takes_seed: bool = False
    gives_logprobs: bool = False


OPENAI = Provider(
    "openai",
    ("OPENAI_API_KEY",),
    "OPENAI_BASE_URL",
    "https://api.openai.com/v1",
    settings={"openai_store": False},  # or the Responses API keeps the prompt
    min_output_tokens=16,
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
AZURE = Provider(
    "azure",
    ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    "AZURE_OPENAI_ENDPOINT",
    takes_seed=True,
    gives_logprobs=True,
)
BEDROCK = Provider(
    "bedrock",
    ("AWS_BEARER_TOKEN_BEDROCK",),
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    sign_in_advice="Sign in to AWS (`aws sso login`, or access keys), or set AWS_BEARER_TOKEN_BEDROCK.",
)
VERTEX = Provider(
    "vertex",
    (),
    "GOOGLE_VERTEX_BASE_URL",
    sign_in_advice="Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
    takes_seed=True,
)
PROVIDERS = {
    "openai": OPENAI,
    "anthropic": ANTHROPIC,
    "gemini": GEMINI,
    "google": GEMINI,
    "azure": AZURE,
    "bedrock": BEDROCK,
    "vertex": VERTEX,
}
