"""A healthy cluster in the API's form, for a test to break. In it, web calls cart, and cart calls db."""

import json
import re
from copy import deepcopy

from incidents.quoting import assert_quotes_hold

import branchwise as bw

NOW = "2026-05-04T10:00:00Z"
PORTS = {"web": 8080, "cart": 7070, "db": 5432}
CALLS = {"web": "cart", "cart": "db"}


class Shop:
    def __init__(self, folder):
        self.folder, self.items = folder, []
        for number, node in enumerate(["node-a", "node-b"]):
            ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}
            status = {"conditions": [ready], "nodeInfo": {"containerRuntimeVersion": "containerd://2.0"}}
            self.add("Node", node, labels={"zone": f"z{number}"}, spec={}, status=status)
        for number, name in enumerate(PORTS, 1):
            self._deploy(name, number)

    def _deploy(self, name, number):
        labels, callee = {"app": name}, CALLS.get(name)
        variables = (
            [{"name": f"{callee.upper()}_ADDR", "value": f"{callee}:{PORTS[callee]}"}] if callee else []
        )
        container = {
            "name": "main",
            "image": f"registry.example/shop/{name}:1.4",
            "ports": [{"containerPort": PORTS[name]}],
            "env": variables,
            "readinessProbe": {"tcpSocket": {"port": PORTS[name]}},
        }
        spec = {"containers": [container]}  # shared, so that a change to it reaches the pod
        template = {"metadata": {"labels": labels}, "spec": spec}
        self.add("Deployment", name, spec={"replicas": 1, "template": template}, status={"readyReplicas": 1})
        replicas = f"{name}-6d5f8b7c9d"
        self.add("ReplicaSet", replicas, ("Deployment", name), spec={"replicas": 1}, status={"replicas": 1})
        running = {"name": "main", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": NOW}}}
        status = {"phase": "Running", "podIP": f"10.1.0.{number}", "containerStatuses": [running]}
        self.add("Pod", f"{replicas}-x2x7z", ("ReplicaSet", replicas), labels, spec=spec, status=status)
        spec["nodeName"] = "node-a" if name == "cart" else "node-b"
        ports = [{"port": PORTS[name], "targetPort": PORTS[name], "protocol": "TCP"}]
        self.add(
            "Service",
            name,
            spec={"selector": deepcopy(labels), "ports": ports, "clusterIP": f"10.9.0.{number}"},
        )

    def add(self, kind, name, owner=None, labels=None, **fields):
        metadata = {"name": name, "namespace": "store", "uid": name, "labels": labels or {}}
        metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1]}] if owner else []
        self.items.append({"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})
        return self.items[-1]

    def get(self, kind, name="cart"):
        return next(
            each for each in self.items if each["kind"] == kind and each["metadata"]["name"].startswith(name)
        )

    def remove(self, kind, name="cart"):
        self.items.remove(self.get(kind, name))

    @property
    def spec(self):
        return self.get("Pod")["spec"]

    @property
    def container(self):
        return self.spec["containers"][0]

    def event(self, reason, message, kind="Pod", name="cart", count=5):
        about = {"kind": kind, "name": self.get(kind, name)["metadata"]["name"], "namespace": "store"}
        fields = {"reason": reason, "message": message, "count": count, "lastTimestamp": NOW}
        self.add("Event", f"event-{len(self.items)}", involvedObject=about, type="Warning", **fields)

    def unready(self, name="cart", **status):
        self.get("Deployment", name)["status"] = {"replicas": 1}
        self.get("Pod", name)["status"]["containerStatuses"][0] |= {"ready": False, **status}

    def waiting(self, reason, message=""):
        self.unready(state={"waiting": {"reason": reason, "message": message}})

    def crashing(self, code=1, reason="Error", name="cart", **ended):
        last = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": NOW, **ended}}
        self.unready(name, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=last, restartCount=4)

    def pending(self, reasons=None, **spec):
        self.unready()
        self.get("Pod")["status"] = {"phase": "Pending"}
        del self.spec["nodeName"]
        self.spec.update(spec)
        if reasons:
            self.event("FailedScheduling", f"0/2 nodes are available: {reasons}. preemption: not helpful.")

    def refused(self, message=None):
        self.unready()
        self.remove("Pod")
        self.get("ReplicaSet")["status"] = {"replicas": 0}
        if message:
            self.event("FailedCreate", f'Error creating: pods "cart-" is forbidden: {message}', "ReplicaSet")

    def claim(self, volume=None, **claim):
        size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
        wants = {"storageClassName": "", "accessModes": modes, "resources": {"requests": size}}
        has = {"storageClassName": "", "accessModes": modes, "capacity": size}
        self.add("PersistentVolumeClaim", "baskets", spec=wants | claim, status={"phase": "Pending"})
        self.add("PersistentVolume", "disk-1", spec=has | (volume or {}), status={"phase": "Available"})
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "baskets"}}]
        self.pending("pod has unbound immediate PersistentVolumeClaims", volumes=volumes)

    def log(self, name, *lines):
        (self.folder / f"{name}.log").write_text("".join(f"{line}\n" for line in lines))

    def stop(self, unit, node="node-a"):
        (self.folder / f"{unit}.txt").write_text(
            f"○ {unit}.service - A part of Kubernetes\n"
            f"     Loaded: loaded (/etc/systemd/system/{unit}.service; enabled)\n"
            "     Active: inactive (dead) since Mon 2026-05-04 09:58:00 UTC; 2min ago\n\n"
            f"May 04 09:58:00 {node} systemd[1]: Stopped {unit}.service.\n",
            "utf-8",
        )

    def diagnose(self, symptom="The application is down", **options):
        listing = {"apiVersion": "v1", "kind": "List", "items": self.items}
        (self.folder / "all.json").write_text(json.dumps(listing, indent=4))
        result = bw.diagnose(symptom, self.folder, **options)
        assert_quotes_hold(result, self.folder)
        return result


def assert_answer(result, choice, mechanism):
    assert (result.status, result.choice) == ("answered", choice), result.details
    assert re.search(mechanism, result.details["mechanism"])
    assert result.citations
