"""Why no node takes a pod."""

import re
from collections.abc import Iterator

from branchwise.files import listed
from branchwise.incidents.kubernetes.analysers import nodes
from branchwise.incidents.kubernetes.faults import LIKELY, POSSIBLE, SHOWN, Evidence, Fault, excerpt, names
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.notation import quantity, selects, written
from branchwise.telemetry.kubernetes.objects import KubeObject

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_CONTROL_PLANE = re.compile(r"node-role\.kubernetes\.io/(?:master|control-plane)")
# The scheduler's later filters, the last first. It gives each node the first filter that fails, so
# the nodes that got furthest are the ones that the pod could otherwise have had.
_LATE_FILTERS = [
    (r"anti-affinity", "its pod anti-affinity rules out every node that is left", "affinity.podAntiAffinity"),
    (r"pod affinity", "no node runs the pods that its pod affinity requires", "affinity.podAffinity"),
    (r"topology spread", "its topology spread constraints cannot be met", "topologySpreadConstraints"),
    (
        r"volume node affinity|volume zone",
        "its volume is tied to a node or zone that it cannot use",
        "volumes",
    ),
    (r"max volume count", "the nodes can attach no more volumes", "volumes"),
    (r"Too many pods", "the nodes already run as many pods as they may", ""),
    (r"Insufficient ([\w./-]*\w)", "", ""),
    (r"free ports", "the host port that it asks for is in use on every node", "containers"),
]


def unscheduled(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    pod = outage.pod
    if not pod or outage.spec["nodeName"] or pod["status.phase"].text not in ("Pending", ""):
        return
    event, condition = outage.event("FailedScheduling"), pod.condition("PodScheduled")
    if not (message := event.message if event else condition["message"].text):
        yield from _never_considered(outage, cluster) if pod["status.phase"] else ()
        return
    said = event or condition
    reasons = (message.partition("available: ")[2] or message).partition(". ")[0]
    for pattern, why, setting in _LATE_FILTERS:
        if found := re.search(pattern, reasons):
            if not why:
                yield _short_of(found[1], outage, said, cluster)
            else:
                clause = next(each for each in reasons.split(", ") if found[0] in each)
                advice = "Relax that requirement, or add a node that meets it."
                yield _fault(outage, f"{why} ({excerpt(clause)})", [said, outage.spec[setting]], advice)
            return
    yield _unwanted(outage, reasons, said, cluster)


def _never_considered(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    scheduler, gates = outage.spec["schedulerName"], outage.spec["schedulingGates"]
    if gates:
        held = listed([gate["name"].text for gate in gates])
        yield _fault(outage, f"the scheduling gate {held} holds it", [gates], "Remove the gate.")
    elif scheduler.text not in ("", "default-scheduler"):
        why = f"it asks for the scheduler {scheduler}, which has not answered"
        yield _fault(outage, why, [scheduler], "Start that scheduler, or remove schedulerName.", LIKELY)
    elif fault := nodes.stopped("kube-scheduler", cluster):
        yield fault
    elif outage.pod and outage.pod["spec.containers"]:
        why = "the scheduler has reported nothing about it"
        yield _fault(outage, why, [outage.pod], "Check that kube-scheduler is running.", POSSIBLE)


def _short_of(resource: str, outage: Outage, said: Evidence, cluster: Cluster) -> Fault:
    asked = (each["resources.requests"].entries.get(resource) for each in outage.spec["containers"])
    request = max(filter(None, asked), key=lambda each: quantity(each.text), default=None)
    offered = (node["status.allocatable"].entries.get(resource) for node in cluster.all("Node"))
    largest = max(filter(None, offered), key=lambda each: quantity(each.text), default=None)
    why = f"the nodes have insufficient {resource}" + (f" for its request of {request}" if request else "")
    advice = f"Lower its request for {resource}, or add a node that has it free."
    return _fault(outage, why, [said, request, largest], advice)


def _unwanted(outage: Outage, reasons: str, said: Evidence, cluster: Cluster) -> Fault:
    """Cordons, taints and labels, which are told apart by what stops the nodes that the pod would accept."""
    spec = outage.spec
    selector, affinity = spec["nodeSelector"], spec[f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms"]
    known = [node for node in cluster.all("Node") if node.labels or not (selector or affinity)]
    selected = [node for node in known if selector.texts.items() <= node.labels.items()]
    fitting = [
        node for node in selected if not affinity or any(selects(each, node.labels) for each in affinity)
    ]
    workers = [node for node in fitting if not _is_control_plane(node)] or fitting
    is_mismatch = bool(re.search(r"affinity|selector", reasons))

    for node in workers if selector or affinity or not is_mismatch else ():
        if fault := nodes.node_fault(node.name, cluster):
            return fault
    # The scheduler's word stands where only nodes that are kept from work would fit.
    if is_mismatch and (not (selector or affinity) or all(map(_is_control_plane, workers))):
        if selector and not (affinity and selected):
            why = f"no node that takes pods has the labels of its node selector, {written(selector)}"
            return _fault(outage, why, [selector, said], "Label a node so, or correct the nodeSelector.")
        terms = f" ({' or '.join(map(written, affinity))})" if affinity else ""
        if affinity or selector.is_given:
            why = f"no node that takes pods matches its required node affinity{terms}"
            return _fault(outage, why, [affinity, said], "Label a node to match, or relax the affinity.")
    tainted = [(node, taint) for node in workers for taint in _untolerated(node, spec["tolerations"])]
    if tainted and not all(node["spec.unschedulable"].is_true for node in workers):
        node, taint = next(
            (each for each in tainted if not each[0]["spec.unschedulable"].is_true), tainted[0]
        )
        shown = f"{taint['key']}={taint['value']}:{taint['effect']}".replace("=:", ":")
        why = f"it has no toleration for the taint {shown} on {node.name}"
        return _fault(outage, why, [said, taint], "Add the toleration, or remove the taint.")
    if cordoned := [node for node in workers if node["spec.unschedulable"].is_true]:
        why = f"the nodes that it could use are cordoned, and so unschedulable ({listed(names(cordoned))})"
        evidence = [said, *(node["spec.unschedulable"] for node in cordoned)]
        return _fault(
            outage, why, evidence, f"Run `kubectl uncordon {cordoned[0].name}` once it is fit for work."
        )
    advice = "Describe the pod and the nodes, to see which of these keeps it off them."
    return _fault(outage, excerpt(reasons, 220), [said], advice, POSSIBLE)


def _is_control_plane(node: KubeObject) -> bool:
    marks = [*node.labels, *(taint["key"].text for taint in node["spec.taints"])]
    is_marked = any(map(_CONTROL_PLANE.match, marks)) or node.labels.get("kubernetes.io/role") == "master"
    return is_marked and bool(node["spec.taints"])


def _untolerated(node: KubeObject, tolerations: Field) -> list[Field]:
    def tolerates(toleration: Field, taint: Field) -> bool:
        fits = all(toleration[part].text in ("", taint[part].text) for part in ("key", "effect"))
        return fits and (
            toleration["operator"].text == "Exists" or toleration["value"].text == taint["value"].text
        )

    return [
        taint
        for taint in node["spec.taints"]
        if taint["effect"].text != "PreferNoSchedule"
        and not any(tolerates(each, taint) for each in tolerations)
    ]


def _fault(outage: Outage, why: str, evidence: list[Evidence], advice: str, blame: float = SHOWN) -> Fault:
    return Fault(
        outage.name, "scheduling", f"{outage.name} cannot be scheduled: {why}.", evidence, advice, blame
    )
