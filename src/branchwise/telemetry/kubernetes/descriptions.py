"""Reads one object as `kubectl describe` prints it. Its headings tell its kind."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from branchwise.masking import MASK
from branchwise.telemetry.kubernetes import described_pods, notation, tables
from branchwise.telemetry.kubernetes.blocks import OutputBlock
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.objects import KubeObject, Record, View
from branchwise.telemetry.kubernetes.outline import Entry, outline
from branchwise.telemetry.kubernetes.tables import Shape


def read_description(block: OutputBlock) -> Iterator[Record]:
    entry = outline(block)
    headings = {each.key or " ".join(each.text.split()) for each in entry}
    fitting = (kind for kind, (telling, _) in _KINDS.items() if headings >= set(telling.split(",")))
    if not (kind := next(fitting, "") or (entry["API Version"] and entry["Kind"].value)):
        return
    name, namespace = entry["Name"].value, entry["Namespace"].value
    owner_kind, _, owner = entry["Controlled By"].value.partition("/")
    common = {
        "metadata": {
            "labels": entry["Labels"].labels(),
            "ownerReferences": [{"kind": owner_kind, "name": owner}] if owner else [],
        },
        "status": {"conditions": _conditions(entry["Conditions"])},
    }
    own = Field.of(_KINDS[kind][1](entry) if kind in _KINDS else {}, block.location())
    fields = own.filled_from(Field.of(common, block.location()))
    yield KubeObject(kind, name, namespace, fields, View.DESCRIPTION, block.location())
    for row, location in entry["Events"].rows():
        yield tables.event(row, kind, name, namespace, location)


def _conditions(entry: Entry) -> Field | None:
    rows = (
        Field.of({key.lower(): cell for key, cell in row.items()}, location) for row, location in entry.rows()
    )
    return entry.holding(list(rows))


def _selector(entry: Entry) -> Field | None:
    return entry.holding(notation.label_selector(entry.value))


def _workload(entry: Entry) -> Shape:
    replicas, jobs = entry["Replicas"], entry["Pods Statuses"]
    return {
        "spec": {
            "replicas": replicas.match(r"(\d+) desired"),
            "selector": _selector(entry["Selector"]),
            "template": described_pods.template(entry["Pod Template"]),
            "suspend": entry["Suspend"].scalar(),
        },
        "status": {
            "replicas": replicas.match(r"(\d+) (?:total|current)"),
            "readyReplicas": replicas.match(r"(\d+) available"),
            "desiredNumberScheduled": entry["Desired Number of Nodes Scheduled"].scalar(),
            "numberReady": entry["Number of Nodes Scheduled with Available Pods"].scalar(),
            "succeeded": jobs.match(r"(\d+) Succeeded"),
            "failed": jobs.match(r"(\d+) Failed"),
        },
    }


def _node(entry: Entry) -> Shape:
    taints = [re.split(r"[=:]", each) for each in entry["Taints"].values]
    return {
        "spec": {
            "unschedulable": entry["Unschedulable"].scalar(),
            "taints": entry["Taints"].holding(
                [{"key": each[0], "value": "".join(each[1:-1]), "effect": each[-1]} for each in taints]
            ),
        },
        "status": {
            "allocatable": entry["Allocatable"].pairs(),
            "nodeInfo": {
                "containerRuntimeVersion": entry["System Info"]["Container Runtime Version"].scalar()
            },
        },
    }


def _service(entry: Entry) -> Shape:
    ports = [
        Field.of(
            {
                "name": port.match(r"^([\w-]+)\s"),
                "port": port.match(r"(\d+)/"),
                "protocol": port.match(r"/(\w+)"),
                "targetPort": target.match(r"^([\w-]+)"),
            },
            port.block.location(port.index, 2) if port.block else None,
        )
        for port, target in pairwise(entry)
        if (port.key, target.key) == ("Port", "TargetPort")
    ]
    return {
        "spec": {
            "selector": entry["Selector"].labels(),
            "type": entry["Type"].scalar(),
            "clusterIP": entry["IP"].scalar(),
            "externalName": entry["External Name"].scalar(),
            "ports": ports,
        }
    }


def _storage(entry: Entry) -> Shape:
    claim, modes = entry["Claim"], entry["Access Modes"]
    return {
        "spec": {
            "storageClassName": entry["StorageClass"].scalar(),
            "capacity": {"storage": entry["Capacity"].scalar()},
            "accessModes": modes.holding(notation.access_modes(modes.value)),
            "volumeMode": entry["VolumeMode"].scalar(),
            "volumeName": entry["Volume"].scalar(),
            "claimRef": claim.holding({"namespace": claim.match("(.*)/"), "name": claim.match("/(.*)")}),
        },
        "status": {"phase": entry["Status"].scalar()},
    }


def _quota(entry: Entry) -> Shape:
    rows = [(each, cells) for each in entry if len(cells := each.text.split()) == 3 and cells[2][0].isdigit()]
    used, hard = ({cells[0]: each.holding(cells[column]) for each, cells in rows} for column in (1, 2))
    return {"status": {"used": used, "hard": hard}}


def _secret(entry: Entry) -> Shape:
    keys = {each.key: each.holding(MASK) for each in entry if each.value.endswith(" bytes")}
    return {"type": entry["Type"].scalar(), "data": keys}


def _config_map(entry: Entry) -> Shape:
    """Each value stands under its key and a line of dashes, and is not indented."""
    assert entry.block
    lines = entry.block.lines
    keys = [at for at, (key, rule) in enumerate(pairwise(lines)) if rule == "----" and key.endswith(":")]
    last = max(keys, default=0)
    ends = (at for at in range(last, len(lines)) if lines[at].startswith(("BinaryData", "Events:")))
    data = {}
    for start, end in pairwise([*keys, next(ends, len(lines))]):
        value = "\n".join(lines[start + 2 : end]).rstrip()
        data[lines[start][:-1]] = Field(value, entry.block.location(start, value.count("\n") + 3))
    return {"data": data}


def _network_policy(entry: Entry) -> Shape:
    spec = entry["Spec"]
    return {
        "spec": spec.holding(
            {
                "podSelector": _selector(spec["PodSelector"]),
                "policyTypes": spec["Policy Types"].value.split(", "),
                "ingress": _traffic_rules(spec["Allowing ingress traffic"], "From"),
                "egress": _traffic_rules(spec["Allowing egress traffic"], "To"),
            }
        )
    }


def _traffic_rules(entry: Entry, direction: str) -> list[Shape]:
    rules: list[Shape] = []
    ports: list[Shape] = []
    peers: list[Shape] = []
    for before, line in pairwise([Entry(), *entry]):
        if line.key == "To Port" and before.key != "To Port":
            ports, peers = [], []
            rules.append({"ports": ports, direction.lower(): peers})
        if line.key == "To Port" and (port := re.match(r"([\w-]+)/(\w+)", line.value)):
            ports.append({"port": port[1], "protocol": port[2]})
        elif line.key == direction and line.children:
            peers.append(
                {
                    "podSelector": _selector(line["PodSelector"]),
                    "namespaceSelector": _selector(line["NamespaceSelector"]),
                    "ipBlock": line["IPBlock"].pairs(),
                }
            )
    return rules


def _ingress(entry: Entry) -> Shape:
    assert entry.block
    rules, paths = entry["Rules"], []
    for index, line in enumerate(entry.block.lines[rules.index : rules.end], rules.index):
        if found := re.search(r"(?:\s(/\S*))?\s([\w.-]+):([\w-]+) \(", " ".join(["", *line.split()])):
            service = {"name": found[2], "port": {"number" if found[3].isdigit() else "name": found[3]}}
            paths.append(
                Field.of({"path": found[1], "backend": {"service": service}}, entry.block.location(index))
            )
    return {"spec": {"rules": [{"http": {"paths": paths}}]}}


def _autoscaler(entry: Entry) -> Shape:
    target = {"kind": entry["Reference"].match("(.*)/"), "name": entry["Reference"].match("/(.*)")}
    return {"spec": {"scaleTargetRef": target, "maxReplicas": entry["Max replicas"].scalar()}}


def _disruption_budget(entry: Entry) -> Shape:
    return {
        "spec": {"selector": _selector(entry["Selector"])},
        "status": {"disruptionsAllowed": entry["Status"]["Allowed disruptions"].scalar()},
    }


def _service_account(entry: Entry) -> Shape:
    secrets = entry["Image pull secrets"]
    return {"imagePullSecrets": secrets.holding([{"name": each.split()[0]} for each in secrets.values])}


# The headings that tell each kind. The first that fits is taken.
_KINDS: dict[str, tuple[str, Callable[[Entry], Shape]]] = {
    "ConfigMap": ("Data,====,----", _config_map),
    "Secret": ("Type,Data,====", _secret),
    "CronJob": ("Schedule,Pod Template", _workload),
    "Job": ("Parallelism,Pod Template", _workload),
    "Deployment": ("StrategyType,Pod Template", _workload),
    "DaemonSet": ("Desired Number of Nodes Scheduled", _workload),
    "StatefulSet": ("Update Strategy,Pod Template", _workload),
    "ReplicaSet": ("Pods Status,Pod Template", _workload),
    "Pod": ("Containers,Status", described_pods.pod),
    "Node": ("Taints,Unschedulable", _node),
    "Service": ("Selector,Type", _service),
    "Endpoints": ("Subsets", lambda entry: {}),
    "PersistentVolume": ("Claim,Reclaim Policy", _storage),
    "PersistentVolumeClaim": ("StorageClass,Volume", _storage),
    "StorageClass": ("Provisioner", lambda entry: {"provisioner": entry["Provisioner"].scalar()}),
    "ServiceAccount": ("Image pull secrets", _service_account),
    "ResourceQuota": ("Resource Used Hard", _quota),
    "NetworkPolicy": ("Created on,Spec", _network_policy),
    "Ingress": ("Default backend,Rules", _ingress),
    "HorizontalPodAutoscaler": ("Reference,Max replicas", _autoscaler),
    "PodDisruptionBudget": ("Selector,Status", _disruption_budget),
}
