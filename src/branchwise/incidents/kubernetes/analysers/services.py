"""Services that do not lead to the pods they were made for."""

from collections.abc import Iterator

from branchwise.files import listed
from branchwise.incidents.kubernetes import naming
from branchwise.incidents.kubernetes.addresses import service_name
from branchwise.incidents.kubernetes.analysers import admission
from branchwise.incidents.kubernetes.analysers.probes import probed_ports, served_ports
from branchwise.incidents.kubernetes.faults import LIKELY, POSSIBLE, Fault, excerpt
from branchwise.incidents.kubernetes.logs import FailedCall
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.notation import written
from branchwise.telemetry.kubernetes.objects import KubeObject, View
from branchwise.telemetry.kubernetes.workloads import Workload


def of_workload(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    own = cluster.services_of(workload)
    for service in own:
        yield from _ports(service, workload)
        yield from _no_address(service, workload)
    for service in cluster.all("Service", workload.namespace):
        if not cluster.behind(service) and _was_meant_for(service, workload, is_served=bool(own)):
            yield _selects_nothing(service, workload)
    for service in cluster.missing("Service", workload.namespace):
        selector = service["spec.selector"].texts.items()
        if selector and any(selector <= labels.items() for labels in workload.pod_labels):
            yield _absent(service.name, workload, cluster)


def behind_call(call: FailedCall, cluster: Cluster) -> Iterator[Fault]:
    if service := call.service:
        for workload in cluster.workloads:
            if workload in cluster.behind(service):
                yield from _ports(service, workload, call.port)
            elif not cluster.behind(service) and _was_meant_for(service, workload, is_served=False):
                yield _selects_nothing(service, workload)
    elif named := service_name(call.host, call.caller.namespace, cluster):
        callee = cluster.workload(*named)
        if callee and cluster.lacks("Service", *named):
            yield _absent(named[0], callee, cluster)


def _was_meant_for(service: KubeObject, workload: Workload, *, is_served: bool) -> bool:
    """By its name or, for a workload that has no other Service, by a selector that nearly matches."""
    selector = service["spec.selector"].texts
    if not selector or not workload.pod_labels or service.namespace not in ("", workload.namespace):
        return False
    labels = workload.pod_labels[0]
    is_near = all(naming.misspelt(value, labels.values()) for value in selector.values())
    return naming.stem(service.name) == naming.stem(workload.name) or (is_near and not is_served)


def _selects_nothing(service: KubeObject, workload: Workload) -> Fault:
    selector, labels = service["spec.selector"], workload.pod_labels[0]
    actual = ",".join(
        f"{key}={value}" for key, value in labels.items() if "hash" not in key and "/" not in key
    )
    actual = (
        ",".join(f"{key}={labels[key]}" for key in selector.texts if key in labels) or actual[:80] or "others"
    )
    return Fault(
        workload.name,
        "service",
        f"{service} has no endpoints: its selector {written(selector)} matches no pod, "
        f"and {workload.name}'s labels are {actual}.",
        [selector, workload.template["metadata.labels"]],
        "Make the Service's selector and the pods' labels agree.",
    )


def _ports(service: KubeObject, workload: Workload, called: str = "") -> Iterator[Fault]:
    """Declaring a port is optional, so one is wrong only if it was called in vain, or if none is right."""
    containers = [
        *workload.template["spec.containers"],
        *(each for pod in workload.pods for each in pod["spec.containers"]),
    ]
    served = {port for each in containers for port in served_ports(each)}
    known = served | {port for each in containers for port in probed_ports(each)}
    declared = [port for each in workload.template["spec.containers"] for port in each["ports"]]
    ports = [each for each in service["spec.ports"] if each["targetPort"]]
    ports = [each for each in ports if each["port"].text == called] or ports
    if not ports or not declared:
        return
    port, target = ports[0], ports[0]["targetPort"].text
    is_named_unseen = (
        not target.isdigit() and not any(each["name"] for each in declared) and workload.top.view < View.API
    )
    if not any(each["targetPort"].text in known for each in ports) and not is_named_unseen:
        yield Fault(
            workload.name,
            "service",
            f"{service} maps port {port['port']} to targetPort {target}, "
            f"but its pods listen on {listed(list(map(_written, declared)))}.",
            [port, declared[0]],
            "Set the Service's targetPort to the container's port.",
        )
    for port in ports:
        target = port["targetPort"].text
        heard = [each for each in declared if target in (each["containerPort"].text, each["name"].text)]
        sent = {_protocol(each) for each in service["spec.ports"] if each["targetPort"].text == target}
        if heard and not sent & set(map(_protocol, heard)):
            yield Fault(
                workload.name,
                "service",
                f"{service} forwards port {port['port']} with protocol {_protocol(port)}, "
                f"but its pods serve {_protocol(heard[0])}.",
                [port, heard[0]],
                f"Set the protocol of the Service's port to {_protocol(heard[0])}.",
            )


def _no_address(service: KubeObject, workload: Workload) -> Iterator[Fault]:
    event = service.latest("SyncLoadBalancerFailed", "AllocationFailed")
    if event and event is service.events[-1] and not service["status.loadBalancer.ingress"]:
        statement = f"{service} gets no load balancer: {excerpt(event.message, 200)}."
        yield Fault(workload.name, "service", statement, [event], "Fix what the provider reports.", LIKELY)


def _absent(name: str, workload: Workload, cluster: Cluster) -> Fault:
    declared = cluster.declared("Service", name, workload.namespace)
    kind = declared["spec.type"].text if declared else ""
    wanted = {"services": 1.0} | {f"services.{kind.lower()}s": 1.0}
    if spent := admission.spent_quota(workload.namespace, wanted, cluster):
        effect = f"the Service {name} cannot be created ({spent[1]})"
        return admission.quota_fault(workload.namespace, spent[0].name, effect, [spent[2], declared])
    statement = f"The Service {name} does not exist, so its name does not resolve to {workload.name}'s pods."
    blame = LIKELY if not cluster.services_of(workload) else POSSIBLE
    return Fault(
        workload.name, "service", statement, [declared, workload.top], f"Create the Service {name}.", blame
    )


def _written(port: Field) -> str:
    return port["containerPort"].text + (f" ({port['name']})" if port["name"] else "")


def _protocol(port: Field) -> str:
    return port["protocol"].text or "TCP"
