"""Probes that fail: because they ask in the wrong place, in the wrong way or too soon."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from branchwise.files import listed
from branchwise.incidents.kubernetes import logs
from branchwise.incidents.kubernetes.faults import LIKELY, POSSIBLE, SHOWN, Evidence, Fault, excerpt
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.objects import Event
from branchwise.telemetry.kubernetes.workloads import Container

KINDS = ("startup", "liveness", "readiness")
_PROTOCOLS = {"httpGet": "HTTP", "grpc": "gRPC", "tcpSocket": "TCP", "exec": "exec"}
_PORT_NAMES = {"http": "HTTP", "grpc": "gRPC", "tcp": "TCP"}
_WRONG_PROTOCOL = re.compile(
    r"malformed HTTP|HTTP response to HTTPS|look like a TLS handshake|server preface|frame too large|"
    r"does not implement the grpc health"
)
_NO_ANSWER = re.compile(r"refused|failed to connect|timeout|deadline exceeded|timed out")


@dataclass(frozen=True, slots=True)
class _Probe:
    kind: str
    container: Container
    spec: Field  # of its container, as the workload declares it: a mesh rewrites the pod's own
    failure: Event | None

    @property
    def settings(self) -> Field:
        return self.spec[f"{self.kind}Probe"]

    @property
    def protocol(self) -> str:
        return _protocol(self.settings)

    @property
    def port(self) -> str:
        return _port(self.settings, self.spec)

    @property
    def said(self) -> str:
        return self.failure.message.partition("failed: ")[2] if self.failure else ""

    def fault(self, outage: Outage, why: str, advice: str, blame: float = SHOWN, *more: Evidence) -> Fault:
        effect = (
            "the pod never becomes ready" if self.kind == "readiness" else "the kubelet keeps restarting it"
        )
        statement = f"{outage.name}'s {self.kind} probe {why}, so {effect}."
        return Fault(outage.name, "probe", statement, [self.settings, self.failure, *more], advice, blame)


def served_ports(container: Field) -> set[str]:
    """The ports that a container declares, by number and by name, or is told to listen on."""
    declared = {each[key].text for each in container["ports"] for key in ("containerPort", "name")}
    return (declared | {container["env"].find("name", "PORT")["value"].text}) - {""}


def probed_ports(container: Field) -> set[str]:
    return {_port(container[f"{kind}Probe"], container) for kind in KINDS} - {""}


def misdirected(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    checks = (_wrong_port, _wrong_protocol, _wrong_path)
    faults = (check(probe, outage, cluster) for probe in _failing(outage) for check in checks)
    yield from islice(filter(None, faults), 1)


def _wrong_port(probe: _Probe, outage: Outage, cluster: Cluster) -> Fault | None:
    served = served_ports(probe.spec)
    if not probe.port or not served or probe.port in served or not _NO_ANSWER.search(probe.said or "refused"):
        return None
    has_ended_itself = probe.container.restarts and not _is_killed(probe, outage)
    if has_ended_itself or not probe.port.isdigit():
        return None
    ports = listed(sorted(filter(str.isdigit, served)))
    why = f"checks port {probe.port}, but the container listens on {ports}"
    fault = probe.fault(outage, why, "Point the probe at that port.", SHOWN, probe.spec["ports"])
    # A port that every probe uses may be a real one that was left undeclared.
    return fault if probed_ports(probe.spec) & served else _open_ended(replace(fault, blame=LIKELY), outage)


def _wrong_protocol(probe: _Probe, outage: Outage, cluster: Cluster) -> Fault | None:
    spoken = _spoken(probe, outage, cluster)
    if not _WRONG_PROTOCOL.search(probe.said) and not (probe.said and spoken and "refused" not in probe.said):
        return None
    scheme = probe.settings["httpGet.scheme"].text or probe.protocol
    why = f"uses the wrong protocol, {scheme}" + (f", on a {spoken} port" if spoken else "")
    why += f" ({excerpt(probe.said, 100, around=_WRONG_PROTOCOL.pattern)})"
    return probe.fault(outage, why, "Probe it in the protocol that it serves.")


def _wrong_path(probe: _Probe, outage: Outage, cluster: Cluster) -> Fault | None:
    if not (status := re.search(r"statuscode: (40[0-5])", probe.said)):
        return None
    why = f"gets HTTP {status[1]} from the path {probe.settings['httpGet.path']}"
    return probe.fault(outage, why, "Point the probe at a path that the application serves.")


def killed(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    """A probe that asks in the right place, and gives up on the container."""
    for probe in _failing(outage):
        if not _is_killed(probe, outage):
            continue
        delay, period, tries, timeout = (
            default if (given := probe.settings[key].number) is None else given
            for key, default in (
                ("initialDelaySeconds", 0),
                ("periodSeconds", 10),
                ("failureThreshold", 3),
                ("timeoutSeconds", 1),
            )
        )
        if not probe.said or _NO_ANSWER.search(probe.said):
            why = (
                f"gives up too early, before the container has started to answer (initial delay {delay}s, "
                f"period {period}s, timeout {timeout}s, failure threshold {tries})"
            )
            advice = "Give it longer: add a startup probe, or raise the delay, timeout and threshold."
            is_hasty = delay + period * (tries - 1) <= 30
            fault = probe.fault(outage, why, advice, LIKELY if is_hasty else POSSIBLE)
        else:
            fault = probe.fault(
                outage, f"fails ({excerpt(probe.said)})", "See why its check fails.", POSSIBLE
            )
        yield _open_ended(fault, outage)
        return


def never_ready(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    for probe in _failing(outage):
        if probe.failure and not probe.container.is_ready:
            line = logs.last_words(
                logs.own_logs(outage.workload, probe.container.name, cluster), must_be_error=True
            )
            why, is_own = f"fails ({excerpt(probe.said, 160)})", probe.protocol == "exec"
            advice = "See why the application does not pass its check."
            fault = probe.fault(outage, why, advice, LIKELY if is_own else POSSIBLE, line)
            yield _open_ended(fault, outage)
            return


def _open_ended(fault: Fault, outage: Outage) -> Fault:
    """The application may be slow or unwell because of what it calls."""
    return replace(fault, subject=outage.workload)


def _failing(outage: Outage) -> Iterator[_Probe]:
    """The failing probes of the workload's own containers, leaving out any that a mesh has added."""
    for container in outage.containers:
        declared = outage.workload.template["spec.containers"].find("name", container.name)
        is_running = container.status["state.running"].is_given
        for kind in KINDS:
            probe = _Probe(kind, container, declared, _failure(outage, kind, container))
            is_felt = kind == "liveness" or not container.is_ready
            if probe.settings and is_felt and (probe.failure or (kind == "readiness" and is_running)):
                yield probe


def _failure(outage: Outage, kind: str, container: Container) -> Event | None:
    """The commonest failure of this probe. Events do not name the container, but do name the port."""
    ports = {_port(container.spec[f"{kind}Probe"], container.spec)}
    events = [
        event
        for event in (outage.pod.events if outage.pod else ())
        if event.reason == "Unhealthy" and event.message.lower().startswith(kind)
        if len(outage.containers) == 1 or set(re.findall(r"\d:(\d+)", event.message)[:1]) <= ports
    ]
    return max(
        reversed(events),
        key=lambda each: (bool(_WRONG_PROTOCOL.search(each.message)), each.count),
        default=None,
    )


def _is_killed(probe: _Probe, outage: Outage) -> bool:
    if probe.kind == "readiness":
        return False
    if outage.event("Killing", saying=f"{probe.container.name} failed {probe.kind}"):
        return True
    return bool(probe.failure) and probe.container.ended["exitCode"].text in ("137", "143")


def _spoken(probe: _Probe, outage: Outage, cluster: Cluster) -> str | None:
    """The protocol of the probed port, if its other probes or its Service say that it is not the probe's."""
    if probe.protocol not in ("HTTP", "gRPC") or "statuscode" in probe.said:
        return None
    ports = (port for service in cluster.services_of(outage.workload) for port in service["spec.ports"])
    own = (port for port in ports if (port["targetPort"] or port["port"]).text == probe.port)
    named = [_PORT_NAMES.get((port["appProtocol"] or port["name"]).text.partition("-")[0]) for port in own]
    siblings = (probe.spec[f"{kind}Probe"] for kind in KINDS if not _failure(outage, kind, probe.container))
    passing = [_protocol(each) for each in siblings if _port(each, probe.spec) == probe.port]
    if probe.protocol in (*named, *passing):
        return None
    is_hung_up_on = re.search(r"EOF|reset by peer", probe.said)
    others = (probe.spec[f"{kind}Probe"] for kind in KINDS)
    claims = (*named, *(_protocol(each) for each in others if _port(each, probe.spec) == probe.port))
    telling = {"HTTP", "gRPC", *(["TCP"] if is_hung_up_on else [])} - {probe.protocol}
    return next((each for each in claims if each in telling), None)


def _protocol(probe: Field) -> str:
    return next((name for key, name in _PROTOCOLS.items() if probe[key]), "")


def _port(probe: Field, container: Field) -> str:
    port = next((probe[key]["port"].text for key in _PROTOCOLS if probe[key]), "")
    return (container["ports"].find("name", port)["containerPort"].text if port else "") or port
