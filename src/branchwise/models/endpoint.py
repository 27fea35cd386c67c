"""Decides what a failed request means, for every back end: try again, shorten the prompt, or give up."""

from collections.abc import Set
from dataclasses import dataclass, field

from branchwise.environment import SHORTEST, conceal
from branchwise.errors import BranchwiseError, ModelError
from branchwise.models import failures
from branchwise.models.failures import RequestFailure
from branchwise.models.protocol import PromptTooLong, Reply, SettingRefused, TryAgain

TRANSIENT_STATUSES = frozenset({402, 408, 409, 424, 425, 429})  # a 402 only if it names a wait
REFUSING_STATUSES = frozenset({400, 403, 422, 500, 501})  # those with which a setting is turned down
RESTRICTED_SETTINGS = frozenset({"logprobs"})  # those that an account may lack the right to, with a 403
TIMEOUT_STATUSES = frozenset({408, 504, 524})  # the model may have finished all the same
# By name, because each SDK may bring its own copy of the HTTP library.
CONNECT_ERRORS = frozenset(
    {
        "ConnectError",
        "ConnectTimeout",
        "ProxyError",
        "EndpointConnectionError",
        "ConnectTimeoutError",
        "ProxyConnectionError",
        "NewConnectionError",
        "TransportError",
    }
)
LONGEST_MESSAGE = 400


@dataclass(slots=True)
class Endpoint:
    """A model's server: its name in messages, its credentials, and the settings that it has refused."""

    label: str  # as messages name it
    key_variable: str
    not_found_advice: str  # what to do about a 404
    key: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # the user's own, as for a gateway
    sign_in_advice: str = ""  # what to do about bad credentials, if they are not a key
    refused: set[str] = field(default_factory=set)  # of OPTIONAL_SETTINGS

    @property
    def http_headers(self) -> dict[str, str]:
        """The headers of a JSON request that is made without an SDK."""
        bearer = {"authorization": f"Bearer {self.key}"} if self.key else {}
        return {"content-type": "application/json"} | bearer | self.headers

    def handle_failure(self, failure: RequestFailure, sent: Set[str] = frozenset()) -> Reply:
        """Return a refused or cut-off reply if the failure concerns this prompt alone, or else raise.

        `sent` names the optional settings that were in the request.
        """
        if failure.matches(failures.FILTERED):
            return Reply(self._printable(failure.message), None, None, "refusal")
        if failure.matches(failures.MALFORMED):  # most often because the output limit cut it short
            return Reply("", None, None, "length")
        raise self._error(failure, sent) from None  # an SDK's own error may quote the key

    def transport_error(self, error: BaseException) -> TryAgain:
        """The error to raise for a request that got no usable response."""
        unsent = any(type(cause).__name__ in CONNECT_ERRORS for cause in causes(error))
        detail = self._printable(str(error) or type(error).__name__)
        trouble = "Could not connect to" if unsent else "Got no usable reply from"
        return TryAgain(f"{trouble} {self.label}: {detail}", billed=not unsent)

    def _error(self, failure: RequestFailure, sent: Set[str]) -> BranchwiseError:
        status, matches = failure.status, failure.matches
        said = f"{self.label} answered {status}: {self._printable(failure.message)}"
        if status == 401 or matches(failures.BAD_KEY):
            advice = self.sign_in_advice or f"Set {self.key_variable} to a valid key."
            return ModelError(f"{said}\n{advice}")
        is_out_of_credit = failure.wait is None if status == 402 else matches(failures.OUT_OF_CREDIT)
        if is_out_of_credit and status < 500:
            return ModelError(
                f"{said}\nThe quota is used up: add credit, raise the limit or use another model."
            )
        if status in (404, 405) or 300 <= status < 400 or matches(failures.NOT_FOUND):
            return ModelError(f"{said}\n{self.not_found_advice}")
        if status == 413 or matches(failures.OVERFLOW):
            return PromptTooLong(said, window=failure.window)
        suspects = sent & RESTRICTED_SETTINGS if status == 403 else sent
        if status in REFUSING_STATUSES and (setting := failure.refused_setting(suspects)):
            self.refused.add(setting)
            return SettingRefused(said, wait=0)
        if status == 403:
            holder = "these credentials" if self.sign_in_advice else f"the key in {self.key_variable}"
            return ModelError(f"{said}\nCheck that {holder} may use this model.")
        if status in TRANSIENT_STATUSES or status >= 500:
            return TryAgain(said, wait=failure.wait, billed=status in TIMEOUT_STATUSES)
        return ModelError(said)

    def _printable(self, text: str) -> str:
        tokens = (value.rpartition(" ")[2] for value in self.headers.values())  # without "Bearer" and such
        for secret in filter(None, (self.key, *(each for each in tokens if len(each) >= SHORTEST))):
            text = text.replace(secret, "***")
        return " ".join(conceal(text).split())[:LONGEST_MESSAGE]


def causes(error: BaseException | None) -> list[BaseException]:
    """The error, its cause, the cause of that, and so on."""
    return [error, *causes(error.__cause__)] if error else []
