"""Compares what each workload should be running with what it is."""

from dataclasses import dataclass

from branchwise.incidents.kubernetes.faults import PASSED_ON, Fault
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.objects import Event, KubeObject, View
from branchwise.telemetry.kubernetes.workloads import Container, Workload, is_ready

JUST_NOW = 120  # seconds within which a restart is still going on
LATELY = 3600
BATCH = ("Job", "CronJob")


@dataclass(frozen=True, slots=True)
class Outage:
    """A workload that is short of working pods. `pod` is one that is failing, if any exists."""

    workload: Workload
    pod: KubeObject | None

    @property
    def name(self) -> str:
        return self.workload.name

    @property
    def namespace(self) -> str:
        return self.workload.namespace

    @property
    def spec(self) -> Field:
        return self.workload.spec_of(self.pod) if self.pod else self.workload.template["spec"]

    @property
    def containers(self) -> list[Container]:
        """The pod's, with those that are not ready first, and then those that restart."""
        containers = self.workload.containers_of(self.pod) if self.pod else []
        return sorted(containers, key=lambda each: (each.is_ready, not each.restarts))

    def event(self, *reasons: str, saying: str = "") -> Event | None:
        return self.pod.latest(*reasons, saying=saying) if self.pod else None


def outages(workload: Workload, cluster: Cluster, *, is_asked_about: bool = False) -> list[Fault]:
    """One for each way in which its pods fail. Restarts that are over count if they were asked about."""
    failing = {
        _state(workload, pod): (pod, link)
        for pod in workload.pods
        if (link := _failure(workload, pod, cluster, is_asked_about))
    }
    faults = [
        _fault(Outage(workload, pod), f"{workload.name}'s pod {pod.name} is {state}.", link)
        for state, (pod, link) in failing.items()
    ]
    wanted, ready = workload.wanted, workload.ready
    if wanted == 0 and workload.top.kind in ("Deployment", "StatefulSet"):
        return [_fault(Outage(workload, None), f"{workload.name} runs no pods.", 1)]
    if wanted and ready is not None and ready < wanted and len(failing) == 0:
        return [_fault(Outage(workload, None), f"{workload.name} has {ready} of {wanted} replicas ready.", 1)]
    if not faults and (creation_failure(workload) or job_failure(workload)):
        return [_fault(Outage(workload, None), f"{workload.top} has not run its pods as it should.", 1)]
    return faults


def creation_failure(workload: Workload) -> Event | Field | None:
    """Why a controller that is still short of pods could not create one."""
    for owner in (*workload.controllers, workload.top):
        wanted, present = owner["spec.replicas"].number, owner["status.replicas"].number
        condition = owner.condition("ReplicaFailure")
        is_short = len(workload.pods) < (workload.wanted or 1) if wanted is None else (present or 0) < wanted
        if is_short and not owner["status.succeeded"].number:
            if event := owner.latest("FailedCreate"):
                return event
            if condition["status"].is_true and condition["message"]:
                return condition["message"]
    return None


def job_failure(workload: Workload) -> Event | Field | None:
    """Why its latest Job gave up."""
    jobs = [each for each in (workload.top, *workload.controllers) if each.kind == "Job"]
    if not (job := max(jobs, key=lambda each: each.name, default=None)):
        return None
    failed = job.condition("Failed") or job.condition("FailureTarget")
    return job.latest("BackoffLimitExceeded", "DeadlineExceeded") or (
        failed if failed["status"].is_true else None
    )


def _fault(outage: Outage, statement: str, link: float) -> Fault:
    evidence = [outage.pod, outage.workload.top]
    advice = f"Describe {outage.pod or outage.workload.top}, and read its events and logs."
    blame = 0 if outage.workload.wanted == 0 else PASSED_ON
    return Fault(outage.name, "outage", statement, evidence, advice, blame, link, outage)


def _failure(workload: Workload, pod: KubeObject, cluster: Cluster, is_asked_about: bool) -> float:
    """How sure it is that this pod is failing now."""
    phase = pod["status.phase"].text
    if pod.view is View.MENTION:
        return 0.8 * (not _is_covered(workload)) * any(event.is_warning for event in pod.events[-3:])
    if phase == "Succeeded" or (phase == "Failed" and _is_replaced(workload)):
        return 0
    if not is_ready(pod):
        is_leaving = pod["metadata.deletionTimestamp"] and _is_covered(workload)
        return (0.4 if is_asked_about else 0) if is_leaving else 1
    killed = pod.latest("Killing", saying="probe")
    for container in (each for each in workload.containers_of(pod) if each.restarts):
        since = cluster.since_restart(pod, container)
        was_killed = killed or container.ended["reason"].text == "OOMKilled"
        if since is not None and since <= JUST_NOW and (was_killed or container.restarts > 2):
            return 1 if container.restarts > 1 else 0.8
        if (since is None or since <= LATELY) and (was_killed or is_asked_about):
            return 0.8 if was_killed and is_asked_about else 0.5 if was_killed else 0.4
    liveness = pod.latest("Unhealthy", saying="Liveness")
    return 0.8 if liveness and liveness.count > 2 and (liveness.age or 0) <= JUST_NOW / 4 else 0


def _is_covered(workload: Workload) -> bool:
    return 0 < (workload.wanted or 0) <= (workload.ready or 0)


def _is_replaced(workload: Workload) -> bool:
    """Whether later pods have done what a failed one did not."""
    if workload.top.kind not in BATCH:
        return _is_covered(workload)
    run = max(pod.name.rpartition("-")[0] for pod in workload.pods)
    return any(pod.name.startswith(run) and pod["status.phase"].text == "Succeeded" for pod in workload.pods)


def _state(workload: Workload, pod: KubeObject) -> str:
    containers = workload.containers_of(pod)
    if is_ready(pod):
        restarts = sum(each.restarts for each in containers)
        return f"restarting ({restarts} so far)" if restarts else "failing its liveness probe"
    reasons = (
        each.waiting["reason"] or each.status["state.terminated.reason"]
        for each in containers
        if not each.is_ready
    )
    reason = pod["status.reason"] or next(filter(None, reasons), None) or pod["status.phase"]
    return "not ready" + (f" ({reason})" if reason and reason.text != "Running" else "")
