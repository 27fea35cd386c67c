"""The addresses that a workload's variables hold, and the Services that they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from branchwise.incidents.kubernetes import naming
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.objects import KubeObject
from branchwise.telemetry.kubernetes.workloads import Workload

_ADDRESS = re.compile(r"([\w:+]+://)?(?:[^@/\s]*@)?([a-z0-9][a-z0-9._-]*)(?::(\d{1,5}))?(?:[/?]\S*)?")
_HOST_VARIABLE = re.compile(r"(?i)(.*?)_?(?:host|hostname|addr|address|server|endpoint|url|uri)s?")
_CREDENTIAL = re.compile(r"(?i)pass|pwd|secret|token|key")


@dataclass(frozen=True, slots=True)
class Address:
    """`host` is empty where a variable gives only a port."""

    variable: str
    host: str
    port: str
    source: Field

    def __str__(self) -> str:
        return f"{self.variable}={':'.join(filter(None, (self.host, self.port)))}"


def variables(workload: Workload, cluster: Cluster) -> dict[str, Field]:
    """Its containers' variables whose values can be seen, each as a field with a `value`."""
    found: dict[str, Field] = {}
    for container in workload.template["spec.containers"]:
        for source in container["envFrom"]:
            if config := cluster.get("ConfigMap", source["configMapRef.name"].text, workload.namespace):
                found |= {key: _held(value) for key, value in config["data"].entries.items()}
        for variable in container["env"]:
            reference = variable["valueFrom.configMapKeyRef"]
            config = cluster.get("ConfigMap", reference["name"].text, workload.namespace)
            value = config["data"].entries.get(reference["key"].text) if config else None
            found[variable["name"].text] = variable if value is None else _held(value)
    return found


def addresses(workload: Workload, cluster: Cluster) -> Iterator[Address]:
    own = {name: each for name, each in variables(workload, cluster).items() if not _CREDENTIAL.search(name)}
    ports = {name[:-5]: each for name, each in own.items() if name.endswith("_PORT") and each["value"].number}
    for name, variable in own.items():
        holds_host = _HOST_VARIABLE.fullmatch(name)
        for value in variable["value"].text[:2000].split(","):
            if not (found := _ADDRESS.fullmatch(value.strip())) or not (found[1] or found[3] or holds_host):
                continue
            beside = ports.pop(holds_host[1], None) if holds_host and not found[3] else None
            yield Address(name, found[2], found[3] or "", variable)
            if beside:
                yield Address(f"{holds_host and holds_host[1]}_PORT", found[2], beside["value"].text, beside)
    for prefix, variable in ports.items():
        yield Address(f"{prefix}_PORT", "", variable["value"].text, variable)


def service_name(host: str, namespace: str, cluster: Cluster) -> tuple[str, str] | None:
    """The Service's name and namespace in a host name; None for a host outside the cluster."""
    inner, is_qualified, _ = host.partition(".svc")
    parts = inner.split(".")
    if host == "localhost" or parts[-1].isdigit():
        return None
    if len(parts) == 1:
        return host, namespace
    if is_qualified or parts[-1] in cluster.namespaces:
        return parts[-2], parts[-1]
    return (parts[-1], namespace) if cluster.get("Service", parts[-1], namespace) else None  # pod.service


def service_at(host: str, namespace: str, cluster: Cluster) -> KubeObject | None:
    if named := service_name(host, namespace, cluster):
        return cluster.get("Service", *named)
    return next((each for each in cluster.all("Service") if each["spec.clusterIP"].text == host), None)


def meant_by(address: Address, namespace: str, cluster: Cluster) -> KubeObject | None:
    """The Service that a variable is named after, or whose name its host nearly is."""
    services = tuple(each.name for each in cluster.all("Service", namespace))
    name = naming.by_stem(services).get(naming.stem(address.variable))
    if not name and not service_at(address.host, namespace, cluster):
        name = naming.misspelt(address.host.partition(".")[0], services)
    return cluster.get("Service", name, namespace) if name else None


def _held(value: Field) -> Field:
    return Field({"value": value}, value.location)
