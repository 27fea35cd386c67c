"""Builds pydantic-ai's model for each provider, on an SDK client that never retries.

Each import takes a second or more, so it waits until its provider is named.
"""

import os
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from branchwise.errors import ModelError
from branchwise.models.connections import CONNECT_SECONDS, REPLY_SECONDS, tls
from branchwise.models.hosted.providers import AZURE, BEDROCK, VERTEX

if TYPE_CHECKING:
    import httpx2
    from google.genai.types import HttpOptions
    from pydantic_ai.models import Model

GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
MOST_CONNECTIONS = 64  # botocore keeps ten, and logs a warning for each one more


class ClientOptions(NamedTuple):
    """What an SDK's client is built from."""

    url: str | None
    key: str
    client: "httpx2.AsyncClient"


def _openai(name: str, options: ClientOptions) -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(api_key=options.key, base_url=options.url, http_client=options.client, max_retries=0)
    _ = client.responses  # imported at first use, which would be on the event loop
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))


def _anthropic(name: str, options: ClientOptions) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=options.key, base_url=options.url, http_client=options.client, max_retries=0
    )
    _ = client.beta.messages  # imported at first use, too
    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client))


def _gemini(name: str, options: ClientOptions) -> "Model":
    from google.genai import Client
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    client = Client(vertexai=False, api_key=options.key, http_options=_google_http_options(options))
    return GoogleModel(name, provider=GoogleProvider(client=client))


def _azure(name: str, options: ClientOptions) -> "Model":
    """A deployment on the v1 API, by chat completions, which more models and regions have than Responses."""
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.azure import AzureProvider

    if not options.url:
        raise ModelError(f"Set {AZURE.url_variable} to an address like https://NAME.openai.azure.com.")
    # The portal also shows a deployment's whole URL, with a path and an API version.
    parts = urlsplit(options.url)
    url = parts._replace(path=f"{parts.path}/".partition("/openai/")[0].rstrip("/") + "/openai/v1", query="")
    client = AsyncOpenAI(
        api_key=options.key, base_url=url.geturl(), http_client=options.client, max_retries=0
    )
    # The SDK has read these from the variables that are meant for OpenAI.
    client.organization, client.project, client._custom_headers = None, None, {}
    _ = client.chat.completions
    return OpenAIChatModel(name, provider=AzureProvider(openai_client=client))  # type: ignore[call-overload]


def _bedrock(name: str, options: ClientOptions) -> "Model":
    try:
        import boto3  # type: ignore[import-untyped]  # noqa: F401
    except ImportError:
        raise ModelError("Bedrock needs an extra. In the clone, run: pip install '.[bedrock]'") from None
    from botocore.config import Config  # type: ignore[import-untyped]
    from botocore.exceptions import BotoCoreError, NoRegionError  # type: ignore[import-untyped]
    from botocore.session import Session  # type: ignore[import-untyped]
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    config = Config(
        retries={"total_max_attempts": 1},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=REPLY_SECONDS,
        max_pool_connections=MOST_CONNECTIONS,
    )
    try:
        session = Session()
        session.register_component("data_loader", _aws_api_descriptions())
        region = os.environ.get("AWS_REGION") or None  # botocore reads only AWS_DEFAULT_REGION
        client = session.create_client("bedrock-runtime", region, endpoint_url=options.url, config=config)
    except NoRegionError:
        raise ModelError("Bedrock needs a region. Set AWS_REGION, or give your AWS profile one.") from None
    except (BotoCoreError, ValueError) as error:
        raise ModelError(f"The AWS settings cannot be used: {error}\n{BEDROCK.sign_in_advice}") from None
    return BedrockConverseModel(name, provider=BedrockProvider(bedrock_client=client))


@cache
def _aws_api_descriptions() -> Any:
    """botocore's loader of API descriptions, shared so that each run does not parse them again."""
    from botocore.loaders import create_loader  # type: ignore[import-untyped]

    return create_loader()


def _vertex(name: str, options: ClientOptions) -> "Model":
    """`name` is a Gemini model's, or `anthropic/NAME`: each publisher has its own API there."""
    credentials, project = _google_credentials()
    location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    if name.startswith("anthropic/"):
        from anthropic import AsyncAnthropicVertex
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        claude = AsyncAnthropicVertex(
            credentials=credentials,
            project_id=project,
            region=location,
            base_url=options.url and f"{options.url}/v1",
            http_client=options.client,
            max_retries=0,
        )
        claude._custom_headers = {}  # read from the variable that is meant for Anthropic
        _ = claude.beta.messages
        return AnthropicModel(name.partition("/")[2], provider=AnthropicProvider(anthropic_client=claude))

    from google.genai import Client
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    http = _google_http_options(options)
    client = Client(
        vertexai=True, credentials=credentials, project=project, location=location, http_options=http
    )
    return GoogleModel(name.removeprefix("google/"), provider=GoogleCloudProvider(client=client))


def _google_credentials() -> tuple[Any, str]:
    """The application default credentials, and the project to use."""
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        credentials, project = google.auth.default(scopes=[GOOGLE_SCOPE])
    except GoogleAuthError as error:
        raise ModelError(f"Vertex has no credentials: {error.args[0]}\n{VERTEX.sign_in_advice}") from None
    if not project:
        raise ModelError("Vertex needs a project. Set GOOGLE_CLOUD_PROJECT.")
    return credentials, project


def _google_http_options(options: ClientOptions) -> "HttpOptions":
    from google.genai import types

    return types.HttpOptions(
        base_url=options.url,
        httpx_async_client=options.client,
        timeout=REPLY_SECONDS * 1000,
        retry_options=types.HttpRetryOptions(attempts=1),
        # For transports that go unused. Without these, each new client reads the certificates again.
        client_args={"verify": tls()},
        async_client_args={"ssl": tls()},
    )


BUILDERS = {
    "openai": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "azure": _azure,
    "bedrock": _bedrock,
    "vertex": _vertex,
}
