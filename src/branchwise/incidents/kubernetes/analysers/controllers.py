"""Controllers that have been told to run nothing, or that cannot do their work."""

from collections.abc import Iterator

from branchwise.incidents.kubernetes.analysers import nodes
from branchwise.incidents.kubernetes.faults import LIKELY, POSSIBLE, SHOWN, Fault, excerpt
from branchwise.incidents.kubernetes.outages import Outage, job_failure
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.notation import selects
from branchwise.telemetry.kubernetes.workloads import Workload


def scaled_to_zero(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    top = outage.workload.top
    if outage.workload.wanted == 0 and not outage.pod:
        yield Fault(
            top.name,
            "scaled to zero",
            f"{top} is scaled to 0 replicas, so nothing serves its requests.",
            [top["spec.replicas"], top.latest("ScalingReplicaSet", "SuccessfulDelete"), top],
            f"Run `kubectl scale {top.kind.lower()}/{top.name} --replicas=1`, and see who scaled it down.",
        )


def stalled(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    top = outage.workload.top
    if failure := job_failure(outage.workload):
        reason, message = (
            (failure["reason"].text, failure["message"].text)
            if isinstance(failure, Field)
            else (failure.reason, failure.message)
        )
        statement = f"{top} has failed" + (f" with {reason}: {excerpt(message)}." if reason else ".")
        blame = LIKELY if reason == "DeadlineExceeded" else POSSIBLE
        advice = "Read its pods' logs, or allow it more time."
        yield Fault(top.name, "job", statement, [failure], advice, blame, subject=outage.workload)
    elif not outage.pod:
        yield from filter(None, [nodes.stopped("kube-controller-manager", cluster)])
        yield from suspended(outage.workload, cluster)


def suspended(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    top = workload.top
    if top["spec.suspend"].is_true:
        statement = f"{top} is suspended, so it starts no pods."
        yield Fault(
            top.name, "suspended", statement, [top["spec.suspend"]], "Set spec.suspend to false.", LIKELY
        )
    progress = top.condition("Progressing")
    if top["spec.paused"].is_true or progress["reason"].text == "DeploymentPaused":
        statement = f"The rollout of {top} is paused, so changes to it reach no pod."
        advice = f"Run `kubectl rollout resume deployment/{top.name}`."
        yield Fault(top.name, "suspended", statement, [top["spec.paused"], progress], advice, LIKELY)


def autoscaling(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    for scaler in cluster.all("HorizontalPodAutoscaler", workload.namespace):
        if scaler["spec.scaleTargetRef.name"].text != workload.name:
            continue
        most, name = scaler["spec.maxReplicas"], workload.name
        conditions = (scaler.condition("AbleToScale"), scaler.condition("ScalingActive"))
        if broken := next((each for each in conditions if each["status"].text == "False"), None):
            statement = f"{scaler} cannot scale {name}: {excerpt(broken['message'].text, 180)}."
            advice = "Check that the metric is served, and that every container requests that resource."
            yield Fault(name, "autoscaling", statement, [broken], advice, LIKELY)
        elif (limited := scaler.condition("ScalingLimited"))["reason"].text == "TooManyReplicas":
            statement = (
                f"{scaler} holds {name} at its maximum of {most} replicas, though the load calls for more."
            )
            yield Fault(name, "autoscaling", statement, [limited, most], "Raise maxReplicas.", LIKELY)


def disruption_budget(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    for budget in cluster.all("PodDisruptionBudget", workload.namespace):
        selector, allowed = budget["spec.selector"], budget["status.disruptionsAllowed"]
        if allowed.number == 0 and selector and any(selects(selector, each) for each in workload.pod_labels):
            statement = f"{budget} allows 0 disruptions, so no pod of {workload.name} can be evicted."
            advice = "Add a replica, or loosen the budget."
            yield Fault(workload.name, "disruption budget", statement, [allowed, selector], advice, SHOWN)
