"""Nodes, and the services on them that the cluster needs."""

from collections.abc import Iterator
from dataclasses import replace

from branchwise.incidents.kubernetes.faults import LIKELY, Fault, excerpt
from branchwise.incidents.kubernetes.logs import FailedCall
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.objects import Unit, View
from branchwise.telemetry.kubernetes.workloads import is_ready

RUNTIMES = ("containerd", "crio", "docker")
# What stops with each service. One that others need comes before them.
_EFFECTS = {
    **dict.fromkeys(RUNTIMES, "no container can be started or checked there"),
    **dict.fromkeys(
        ("kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent"), "the node runs no new pods"
    ),
    "etcd": "the API server cannot store anything",
    "kube-apiserver": "nothing in the cluster can be changed",
    "kube-scheduler": "new pods stay Pending, with no node assigned",
    "kube-controller-manager": "nothing creates or replaces pods",
    "kube-proxy": "Service addresses are no longer routed on that node",
}
_CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")
_PRESSURES = ("DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable")


def host_down(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    if not outage.pod or not (fault := node_fault(outage.spec["nodeName"].text, cluster)):
        return
    if fault.kind != "node pressure" or outage.pod["status.phase"].text != "Running":
        yield fault


def proxy_down(call: FailedCall, cluster: Cluster) -> Iterator[Fault]:
    for pod in call.caller.pods:
        if (node := pod["spec.nodeName"].text) and (fault := stopped("kube-proxy", cluster, node)):
            yield fault


def everywhere(cluster: Cluster) -> Iterator[Fault]:
    """What is wrong with any node or with the control plane, whether or not a pod shows it yet."""
    for node in dict.fromkeys(
        [*(each.name for each in cluster.all("Node")), *(each.node for each in cluster.units)]
    ):
        if fault := node_fault(node, cluster) or stopped("kube-proxy", cluster, node):
            yield replace(fault, link=0.85 if fault.kind == "node service" else 0.7)
    if fault := next(filter(None, (stopped(name, cluster) for name in _CONTROL_PLANE)), None):
        yield replace(fault, link=0.85)


def node_fault(name: str, cluster: Cluster) -> Fault | None:
    """Why this node cannot run pods."""
    if not name:
        return None
    node = cluster.get("Node", name)
    runtime = node["status.nodeInfo.containerRuntimeVersion"].text.replace("-", "") if node else ""
    ready = node.condition("Ready") if node else None
    for service in _EFFECTS:
        is_needed = runtime.startswith(service) or (not runtime and service == "containerd")
        if service in (*_CONTROL_PLANE, "kube-proxy") or (service in RUNTIMES and not is_needed):
            continue
        if fault := stopped(service, cluster, name):
            return replace(fault, evidence=[*fault.evidence, ready])
    if not node:
        return None
    if ready and not ready["status"].is_true:
        why = f": {excerpt(ready['message'].text, 200)}" if ready["message"] else ""
        advice = f"Check that {name} is up and reachable, and that its kubelet and container runtime run."
        return Fault(name, "node", f"Node {name} is NotReady{why}.", [ready, node], advice, LIKELY)
    for condition in map(node.condition, _PRESSURES):
        if condition["status"].is_true:
            statement = f"Node {name} has {condition['type']}: {excerpt(condition['message'].text)}."
            return Fault(
                name, "node pressure", statement, [condition], f"Relieve {name}, or move pods off it."
            )
    return None


def stopped(service: str, cluster: Cluster, node: str = "") -> Fault | None:
    """The service is down on that node or, if none is named, on every node that has it."""
    units = [each for each in cluster.units if each.name == service and (not node or _is_on(each, node))]
    if not units:
        return _pod_down(service, cluster, node)
    if not all(each.is_down for each in units):
        return None
    unit = units[0]
    host = node or next((each.name for each in cluster.all("Node") if _is_on(unit, each.name)), unit.node)
    return Fault(
        host or service,
        "node service",
        f"{service} is down on {f'node {host}' if host else 'its node'}: "
        f"systemd shows it {unit.state}, so {_EFFECTS[service]}.",
        [unit.location, unit.last_words],
        f"Run `systemctl start {service}` there, and see why it stopped with `journalctl -u {service}`.",
    )


def _pod_down(service: str, cluster: Cluster, node: str) -> Fault | None:
    """kubeadm runs the control plane and kube-proxy as pods."""
    if service not in (*_CONTROL_PLANE, "kube-proxy"):
        return None
    named = (each for each in cluster.all("Pod", "kube-system") if each.name.startswith(f"{service}-"))
    pods = [each for each in named if node in ("", each["spec.nodeName"].text) and each.view >= View.TABLE]
    if not pods or any(map(is_ready, pods)) or not (host := pods[0]["spec.nodeName"].text):
        return None
    statement = f"{service} is down on node {host}: its pod is not ready, so {_EFFECTS[service]}."
    advice = f"Read `kubectl logs -n kube-system {pods[0].name} --previous`."
    return Fault(host, "node service", statement, pods, advice)


def _is_on(unit: Unit, node: str) -> bool:
    """A journal gives the short host name."""
    return unit.node in (node, node.partition(".")[0])
