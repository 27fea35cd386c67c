"""Workloads, each with its pods and their containers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from branchwise.telemetry.kubernetes.fields import ABSENT, Field
from branchwise.telemetry.kubernetes.objects import KubeObject, View

CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "ReplicaSet", "Job")
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # Kubernetes' alphabet for generated names
_OWNED_NAMES = {
    "Pod": [
        ("ReplicaSet", re.compile(rf"(.+-{_RANDOM}{{6,10}})-{_RANDOM}{{5}}")),
        ("StatefulSet", re.compile(r"(.+)-\d{1,3}")),
        ("Job", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
        ("DaemonSet", re.compile(rf"(.+)-{_RANDOM}{{5}}")),
    ],
    "ReplicaSet": [("Deployment", re.compile(rf"(.+)-{_RANDOM}{{6,10}}"))],
    "Job": [("CronJob", re.compile(r"(.+)-\d{8,}"))],
}


@dataclass(frozen=True, slots=True)
class Container:
    """`name` is empty where only a table's summary of the whole pod is known."""

    name: str
    spec: Field
    status: Field
    is_init: bool

    @property
    def restarts(self) -> int:
        return self.status["restartCount"].number or 0

    @property
    def waiting(self) -> Field:
        return self.status["state.waiting"]

    @property
    def ended(self) -> Field:
        """How it last ended."""
        return self.status["state.terminated"] or self.status["lastState.terminated"]

    @property
    def is_ready(self) -> bool:
        has_finished = self.is_init and self.status["state.terminated.exitCode"].text == "0"
        return self.status["ready"].is_true or has_finished


@dataclass(eq=False)
class Workload:
    """A controller that nothing else controls, or a pod that has none."""

    top: KubeObject
    controllers: list[KubeObject] = field(default_factory=list)  # between it and its pods
    pods: list[KubeObject] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.top.name

    @property
    def namespace(self) -> str:
        return self.top.namespace

    @property
    def wanted(self) -> int | None:
        return (self.top["spec.replicas"] or self.top["status.desiredNumberScheduled"]).number

    @property
    def ready(self) -> int | None:
        count = (self.top["status.readyReplicas"] or self.top["status.numberReady"]).number
        if count is None and self.top.view is View.API:  # which leaves out a zero
            return 0
        return sum(map(is_ready, self.pods)) if count is None and self.pods else count

    @cached_property
    def template(self) -> Field:
        """Its pods' metadata and spec."""
        own = self.top["spec.template"] or self.top["spec.jobTemplate.spec.template"]
        return own or next((pod.fields for pod in self.pods if pod["spec.containers"]), ABSENT)

    @cached_property
    def pod_labels(self) -> list[dict[str, str]]:
        """Those of each pod or, where none are known, of its template."""
        known = [pod.labels for pod in self.pods if pod.labels]
        planned = self.template["metadata.labels"] or self.top["spec.selector.matchLabels"]
        return known or ([planned.texts] if planned else [])

    def spec_of(self, pod: KubeObject) -> Field:
        """A pod's spec, with what `describe` leaves out, such as affinity, from the template."""
        return pod["spec"] if pod.view is View.API else pod["spec"].filled_from(self.template["spec"])

    def containers_of(self, pod: KubeObject) -> list[Container]:
        spec, containers = self.spec_of(pod), []
        for specs, statuses in (
            ("initContainers", "initContainerStatuses"),
            ("containers", "containerStatuses"),
        ):
            for status in pod["status"][statuses]:
                name = status["name"].text
                own = spec[specs].find("name", name) if name else next(iter(spec[specs]), ABSENT)
                containers.append(Container(name, own, status, specs == "initContainers"))
        return containers


def is_ready(pod: KubeObject) -> bool:
    if condition := pod.condition("Ready"):
        return condition["status"].is_true
    statuses = list(pod["status.containerStatuses"])
    return bool(statuses) and all(each["ready"].is_true for each in statuses)


def workloads_of(objects: Iterable[KubeObject]) -> list[Workload]:
    """Groups live pods and controllers under their top owners, which need not have been listed."""
    known = {
        (each.kind, each.name, each.namespace): each for each in objects if each.kind in (*CONTROLLERS, "Pod")
    }
    workloads: dict[KubeObject, Workload] = {}
    for each in [each for each in known.values() if each.view > View.MANIFEST]:
        *_, top = each, *_owners(each, known)
        workload = workloads.setdefault(top, Workload(top))
        if each.kind == "Pod":
            workload.pods.append(each)
        elif each is not top:
            workload.controllers.append(each)
    return list(workloads.values())


def _owners(child: KubeObject, known: dict[tuple[str, str, str], KubeObject]) -> Iterator[KubeObject]:
    while child.kind in _OWNED_NAMES and (owner := _owner(child, known)):
        unlisted = KubeObject(*owner, child.namespace, Field({}), View.MENTION, None)
        child = known.setdefault((*owner, child.namespace), unlisted)
        yield child


def _owner(child: KubeObject, known: dict[tuple[str, str, str], KubeObject]) -> tuple[str, str] | None:
    """The kind and name of its controller: as it says, or else as its own name shows."""
    patterns, references = _OWNED_NAMES[child.kind], child["metadata.ownerReferences"]
    if references.is_given or child.view is View.API:
        named = ((each["kind"].text, each["name"].text) for each in references)
        return next((owner for owner in named if owner[0] in dict(patterns)), None)
    guesses = [(kind, found[1]) for kind, pattern in patterns if (found := pattern.fullmatch(child.name))]
    listed = (guess for guess in guesses if (*guess, child.namespace) in known)
    return next(listed, None) or next(iter(guesses), None)
