"""Builds pydantic-ai's model for each provider, on an SDK client that never retries.

Each import takes a second or more, so it waits until its provider is named.
"""

from typing import TYPE_CHECKING, NamedTuple

from branchwise.models.connections import REPLY_SECONDS, tls

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model


class Access(NamedTuple):
    url: str
    key: str
    client: "httpx2.AsyncClient"


def _openai(name: str, access: Access) -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(api_key=access.key, base_url=access.url, http_client=access.client, max_retries=0)
    _ = client.responses  # imported at first use, which would be on the event loop
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))


def _anthropic(name: str, access: Access) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(api_key=access.key, base_url=access.url, http_client=access.client, max_retries=0)
    _ = client.beta.messages  # imported at first use, too
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))


def _gemini(name: str, access: Access) -> "Model":
    from google.genai import Client, types
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = types.HttpOptions(
        base_url=access.url,
        httpx_async_client=access.client,
        timeout=REPLY_SECONDS * 1000,
        retry_options=types.HttpRetryOptions(attempts=1),
        # For transports that go unused. Without these, each new client reads the certificates again.
        client_args={"verify": tls()},
        async_client_args={"ssl": tls()},
    )
    client = Client(vertexai=False, api_key=access.key, http_options=options)
    return GoogleModel(name, provider=GoogleProvider(client=client))


BUILDERS = {"openai": _openai, "anthropic": _anthropic, "gemini": _gemini}
