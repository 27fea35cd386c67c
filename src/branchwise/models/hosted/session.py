"""One request through pydantic-ai's direct API. Slow to import, so it is loaded off the event loop."""

import json
from collections.abc import Set
from typing import Any, cast

from pydantic_ai import ModelRequest, ModelResponse, ModelSettings, TextPart
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import (
    ModelHTTPError,
    ModelQuotaExceededError,
    ModelRequestRejectedError,
    UserError,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from branchwise.models import chat_format
from branchwise.models.endpoint import Endpoint, causes
from branchwise.models.failures import RequestFailure
from branchwise.models.hosted.providers import Provider
from branchwise.models.hosted.sdks import BUILDERS, ClientOptions
from branchwise.models.protocol import Reply, Request
from branchwise.models.schemas import can_be_strict, closed, with_schema_in_prompt

# Errors that an SDK raises before it sends anything, and the status that each is handled as.
# By name, because botocore may not be installed.
LOCAL_ERRORS = {
    "NoCredentialsError": 401,
    "CredentialRetrievalError": 401,
    "TokenRetrievalError": 401,
    "SSOError": 401,
    "LoginError": 401,
    "RefreshError": 401,
    "InvalidEndpointConfigurationError": 400,
    "ParamValidationError": 400,
}


class Session:
    """A provider's model on one HTTP client, and so on one event loop."""

    def __init__(self, provider: Provider, name: str, options: ClientOptions) -> None:
        self._provider = provider
        self._model = BUILDERS[provider.name](name, options)
        self._profile = profile = self._model.profile
        self.window = profile.get("context_window")
        self.model_name = self._model.model_name
        self.vendor = self._model.system  # as the price table knows it
        self.thinks = any(map(profile.get, ("thinking_always_enabled", "thinking_enabled_by_default")))

    async def send(self, request: Request, endpoint: Endpoint) -> Reply:
        optional = self._optional_settings(request, endpoint.refused)
        settings = {
            **self._provider.settings,
            "extra_headers": dict(endpoint.headers),
            "max_tokens": max(request.max_tokens, self._provider.min_output_tokens),
            **{key: value for group in optional.values() for key, value in group.items()},
        }
        parameters = ModelRequestParameters()
        if request.schema and "json_schema" in optional:
            shape = OutputObjectDefinition(closed(request.schema), name="reply", strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        elif request.schema:
            request = with_schema_in_prompt(request)
        request = request if "system" in optional else chat_format.with_system_in_prompt(request)
        prompt, system = map(chat_format.without_surrogates, (request.prompt, request.system))
        try:
            response = await model_request(
                self._model,
                [ModelRequest.user_text_prompt(prompt, instructions=system or None)],
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=parameters,
                instrument=False,  # a host application's tracing would record the evidence
            )
            return _reply(response)
        except Exception as error:  # on a malformed reply, an SDK can raise anything
            if failure := _failure(error):
                return endpoint.handle_failure(failure, optional.keys())
            raise endpoint.transport_error(error) from None

    def _optional_settings(self, request: Request, refused: Set[str]) -> dict[str, chat_format.Json]:
        """The settings to send, grouped by their names in `OPTIONAL_SETTINGS`."""
        provider, profile = self._provider, self._profile
        samples = provider.takes_temperature and not (
            self.thinks or profile.get("google_ignores_sampling_params")
        )
        offered: dict[str, chat_format.Json] = {}
        if samples:
            offered["temperature"] = {"temperature": request.temperature}
        if samples and request.logprobs and provider.gives_logprobs and "logprobs" not in refused:
            offered["logprobs"] = {"openai_logprobs": True, "openai_top_logprobs": chat_format.FEW_LOGPROBS}
            offered["many_logprobs"] = {"openai_top_logprobs": chat_format.MANY_LOGPROBS}
        if provider.takes_seed:
            offered["seed"] = {"seed": request.sample}
        if self.thinks:  # briefly, so that it fits the room allowed for it
            offered["thinking"] = {"thinking": "low"}
        # These two travel apart from the settings.
        if request.system:
            offered["system"] = {}
        if request.schema and profile.get("supports_json_schema_output") and can_be_strict(request.schema):
            offered["json_schema"] = {}
        return {name: group for name, group in offered.items() if name not in refused}


def _failure(error: Exception) -> RequestFailure | None:
    """The error response behind an SDK's exception, or None if there was none."""
    for cause in causes(error):
        statuses = (LOCAL_ERRORS.get(kind.__name__) for kind in type(cause).__mro__)
        if (status := next(filter(None, statuses), None)) and not getattr(cause, "retryable", False):
            return RequestFailure(status, str(cause))
    if isinstance(error, ModelHTTPError):
        body = error.body if isinstance(error.body, str) else json.dumps(error.body or {}, default=str)
        return RequestFailure(error.status_code, body, error.headers)
    # A redirect is not an HTTP error to pydantic-ai.
    response = getattr(error.__cause__, "response", None)
    if response is not None and 300 <= getattr(response, "status_code", 0) < 400:
        return RequestFailure(response.status_code, response.text)
    # Turned down on the provider's behalf, or inside a 200.
    if isinstance(error, UserError | ModelRequestRejectedError | ModelQuotaExceededError):
        return RequestFailure(400, str(error))
    return None


def _reply(response: ModelResponse) -> Reply:
    if not (response.parts or response.finish_reason or response.usage.input_tokens):
        raise ValueError("the reply holds no completion")
    texts = [part for part in response.parts if isinstance(part, TextPart)]
    details: dict[str, Any] = response.provider_details or {}
    logprobs = [entry for part in texts for entry in (part.provider_details or {}).get("logprobs", ())]
    logprobs = logprobs or details.get("logprobs") or []  # where chat completions put them
    usage = response.usage
    counted = usage.input_tokens > 0  # absent counts arrive as zeros
    return Reply(
        text="".join(part.content for part in texts) or details.get("refusal", ""),
        input_tokens=usage.input_tokens if counted else None,
        output_tokens=usage.output_tokens if counted else None,
        finish=chat_format.finish_of(response.finish_reason or details.get("finish_reason")),
        tokens=tuple(map(chat_format.token, logprobs)),
    )
