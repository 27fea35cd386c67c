"""The things that a cluster holds, whichever format they were read from."""

from dataclasses import dataclass, field
from enum import IntEnum

from branchwise.telemetry.kubernetes.blocks import OutputBlock
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.origins import Location

CLUSTER_WIDE = {"Node", "PersistentVolume", "StorageClass", "Namespace", "IngressClass", "PriorityClass"}


class View(IntEnum):
    """How an object was seen. Where two views differ, the higher is believed."""

    MANIFEST = 0  # what someone meant to apply, which may not be in the cluster
    MENTION = 1  # only an event or a log names it
    TABLE = 2
    DESCRIPTION = 3
    API = 4


@dataclass(frozen=True, slots=True)
class Event:
    kind: str  # of the object that it is about
    name: str
    namespace: str
    is_warning: bool
    reason: str
    message: str
    location: Location | None
    age: float | None = None  # seconds since it was last seen
    count: int = 1
    time: float | None = None  # given in place of an age by the API


@dataclass(eq=False)
class KubeObject:
    """`namespace` is empty for an object that has none, or whose source does not show it."""

    kind: str
    name: str
    namespace: str
    fields: Field
    view: View
    location: Location | None  # its row in a table, or else its name
    events: list[Event] = field(default_factory=list)  # the latest last

    def __getitem__(self, path: str) -> Field:
        return self.fields[path]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def labels(self) -> dict[str, str]:
        return self["metadata.labels"].texts

    def condition(self, kind: str) -> Field:
        return self["status.conditions"].find("type", kind)

    def latest(self, *reasons: str, saying: str = "") -> Event | None:
        """Its last event with one of these reasons, whose message holds `saying` in any case."""
        events = (each for each in reversed(self.events) if each.reason in reasons)
        return next((each for each in events if saying.lower() in each.message.lower()), None)


@dataclass(frozen=True, slots=True)
class Unit:
    """A node's service, as `systemctl status` shows it."""

    name: str
    node: str
    state: str  # such as "inactive (dead)"
    location: Location
    last_words: Location | None

    @property
    def is_down(self) -> bool:
        return self.state.startswith(("inactive", "failed", "deactivating", "activating (auto-restart)"))


@dataclass(frozen=True, slots=True)
class Log:
    """The end of a container's output. `subject` names its pod or its workload."""

    subject: str
    namespace: str
    container: str
    block: OutputBlock


Record = KubeObject | Event | Unit | Log
