"""Decides what a failed request means, for every back end: try again, shorten the prompt, or give up."""

from collections.abc import Set
from dataclasses import dataclass, field

from branchwise.environment import conceal
from branchwise.errors import BranchwiseError, ModelError
from branchwise.models import failures
from branchwise.models.failures import Failure
from branchwise.models.protocol import PromptTooLong, Reply, SettingRefused, TryAgain

PASSING_STATUSES = frozenset({402, 408, 409, 425, 429})  # a 402 only if it names a wait
REFUSING_STATUSES = frozenset({400, 403, 422, 500, 501})  # those with which a setting is turned down
GATEWAY_GAVE_UP = frozenset({504, 524})  # the model behind it may have finished all the same
# By name, because each SDK may bring its own copy of the HTTP library.
UNSENT = frozenset({"ConnectError", "ConnectTimeout", "ProxyError"})
LONGEST_MESSAGE = 400


@dataclass(slots=True)
class Peer:
    """The far end of a model's requests, and what its failures have taught us."""

    label: str  # as messages name it
    key_variable: str
    if_missing: str  # what to do about a 404
    key: str = field(default="", repr=False)
    refused: set[str] = field(default_factory=set)  # of OPTIONAL_SETTINGS

    def reply_in(self, failure: Failure, sent: Set[str] = frozenset()) -> Reply:
        """The reply, if it was only this one that the server withheld. Any other failure is raised.

        `sent` names the optional settings that were in the request.
        """
        if failure.says(failures.FILTERED):
            return Reply(self._printable(failure.message), None, None, "refusal")
        if failure.says(failures.MALFORMED):  # most often because the output limit cut it short
            return Reply("", None, None, "length")
        raise self._error(failure, sent) from None  # an SDK's own error may quote the key

    def lost(self, error: BaseException) -> TryAgain:
        """A request that got no usable reply."""
        unsent = any(type(cause).__name__ in UNSENT for cause in _causes(error))
        detail = self._printable(str(error) or type(error).__name__)
        trouble = "Could not connect to" if unsent else "Got no usable reply from"
        return TryAgain(f"{trouble} {self.label}: {detail}", billed=not unsent)

    def _error(self, failure: Failure, sent: Set[str]) -> BranchwiseError:
        status, says = failure.status, failure.says
        said = f"{self.label} answered {status}: {self._printable(failure.message)}"
        if status == 401 or says(failures.BAD_KEY):
            return ModelError(f"{said}\nSet {self.key_variable} to a valid key.")
        is_out_of_credit = failure.wait is None if status == 402 else says(failures.OUT_OF_CREDIT)
        if is_out_of_credit and status < 500:
            return ModelError(
                f"{said}\nThe quota is used up: add credit, raise the limit or use another model."
            )
        if status in (404, 405) or 300 <= status < 400 or says(failures.NO_SUCH_ROUTE):
            return ModelError(f"{said}\n{self.if_missing}")
        if status == 413 or says(failures.OVERFLOW):
            return PromptTooLong(said, window=failure.window)
        if status in REFUSING_STATUSES and (setting := failure.refused_among(sent)):
            self.refused.add(setting)
            return SettingRefused(said, wait=0)
        if status == 403:
            return ModelError(f"{said}\nCheck that the key in {self.key_variable} may use this model.")
        if status in PASSING_STATUSES or status >= 500:
            return TryAgain(said, wait=failure.wait, billed=status in GATEWAY_GAVE_UP)
        return ModelError(said)

    def _printable(self, text: str) -> str:
        masked = text.replace(self.key, "***") if self.key else text
        return " ".join(conceal(masked).split())[:LONGEST_MESSAGE]


def _causes(error: BaseException | None) -> list[BaseException]:
    return [error, *_causes(error.__cause__)] if error else []
