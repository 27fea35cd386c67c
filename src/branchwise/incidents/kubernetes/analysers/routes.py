"""Routes to the wrong backend: in Ingresses, HTTPRoutes, VirtualServices and gateways' own files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from branchwise.files import listed
from branchwise.incidents.kubernetes import naming
from branchwise.incidents.kubernetes.addresses import service_name
from branchwise.incidents.kubernetes.faults import Fault
from branchwise.incidents.kubernetes.logs import FailedCall
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.objects import KubeObject
from branchwise.telemetry.kubernetes.workloads import Workload
from branchwise.telemetry.origins import Location

LEAST_PEERS = 3  # routes that must follow a naming habit before one that breaks it counts
# Spring Cloud Gateway, nginx and Kong all give a route's name or path, and then its backend.
_LABEL = re.compile(
    r"""\s*(?:- )?(?:(?:id|name|prefix|path):\s*|location\s+(?:[=~^*]+\s+)?)["']?([\w/.-]+)"""
)
_BACKEND = re.compile(
    r"""\s*(?:- )?(?:uri:|url:|proxy_pass|grpc_pass)\s+["']?\w+://(?:\$\{\w+:)?([a-z][\w.-]*)\}?(?::(\d+))?"""
)


@dataclass(frozen=True, slots=True)
class _Route:
    holder: KubeObject
    label: str  # its name or path
    backend: str
    port: str
    location: Location | None


def of_workload(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    return (fault for _, fault in _faults(cluster) if fault.component == workload.name)


def behind_call(call: FailedCall, cluster: Cluster) -> Iterator[Fault]:
    for route, fault in _faults(cluster):
        if route.backend == call.host:
            yield replace(fault, evidence=[*fault.evidence, call.line])


_FOUND: WeakKeyDictionary[Cluster, list[tuple[_Route, Fault]]] = WeakKeyDictionary()


def _faults(cluster: Cluster) -> list[tuple[_Route, Fault]]:
    """Found once for each cluster, since every workload asks."""
    if cluster not in _FOUND:
        kinds = ("Ingress", "HTTPRoute", "VirtualService", "ConfigMap")
        tables = (list(_routes(holder)) for kind in kinds for holder in cluster.all(kind))
        _FOUND[cluster] = [each for routes in tables if routes for each in _checked(routes, cluster)]
    return _FOUND[cluster]


def _checked(routes: list[_Route], cluster: Cluster) -> Iterator[tuple[_Route, Fault]]:
    holder = routes[0].holder
    services = {each.name: each for each in cluster.all("Service", holder.namespace)}
    by_stem = naming.by_stem(tuple(services))
    meant = {route: by_stem.get(naming.stem(route.label)) for route in routes}
    backends = {route: service_name(route.backend, holder.namespace, cluster) for route in routes}
    reached = {named[0] for named in backends.values() if named}
    is_habit = sum(meant[route] == route.backend for route in routes) >= LEAST_PEERS
    for route, named in backends.items():
        if not named:
            continue
        service, is_lost = cluster.get("Service", *named), cluster.lacks("Service", *named)
        intended = meant[route] or (naming.misspelt(named[0], services) if is_lost else None)
        ports = [
            each[key].text for each in (service["spec.ports"] if service else ()) for key in ("port", "name")
        ]
        if intended and intended not in reached and (is_lost or is_habit):
            why = f"{route.backend}{', which does not exist,' * is_lost} instead of {intended}"
        elif is_lost and holder.kind != "ConfigMap":  # a gateway's own file often lists more than is deployed
            why = f"the Service {route.backend}, which does not exist"
        elif service and route.port.isdigit() and ports and route.port not in ports:
            why = f"port {route.port} of {service}, which serves {listed(list(filter(str.isdigit, ports)))}"
        else:
            continue
        target = services.get(intended or "") or service
        behind = cluster.behind(target) if target else []
        statement = f"The route {route.label} in {holder} sends requests to {why}."
        name = behind[0].name if behind else holder.name
        yield (
            route,
            Fault(name, "route", statement, [route.location, target], f"Correct that route in {holder}."),
        )


def elsewhere(cluster: Cluster) -> Iterator[Fault]:
    """Broken routes that concern no workload."""
    return (
        replace(fault, link=0.7) for route, fault in _faults(cluster) if fault.component == route.holder.name
    )


def _routes(holder: KubeObject) -> Iterator[_Route]:
    for rule in holder["spec.rules"]:
        for path in rule["http.paths"]:
            service = path["backend.service"]
            yield _Route(
                holder,
                path["path"].text or "/",
                service["name"].text,
                service["port.number"].text,
                path.location,
            )
        label = next((each["path.value"].text for each in rule["matches"]), "/")
        for backend in (each for each in rule["backendRefs"] if each["kind"].text in ("", "Service")):
            host = ".".join(filter(None, (backend["name"].text, backend["namespace"].text)))
            yield _Route(holder, label, host, backend["port"].text, backend.location)
    for rule in holder["spec.http"]:
        label = next((each["uri.prefix"].text for each in rule["match"]), "") or rule["name"].text or "/"
        for to in (each["destination"] for each in rule["route"]):
            yield _Route(holder, label, to["host"].text, to["port.number"].text, to.location)
    for value in holder["data"].entries.values():
        yield from _configured(holder, value.text.split("\n"), value.location)


def _configured(holder: KubeObject, lines: list[str], whole: Location | None) -> Iterator[_Route]:
    label, start = "", 0
    for index, line in enumerate(lines):
        if found := _LABEL.match(line):
            label, start = found[1], index
        elif label and (found := _BACKEND.match(line)):
            location = whole
            if whole and whole.line_count >= len(lines):  # else the file holds it on one line, escaped
                first = whole.line + whole.line_count - len(lines) + start
                location = replace(whole, line=first, line_count=index - start + 1)
            yield _Route(holder, label, found[1], found[2] or "", location)
