"""Supplies the steps of a chain of causes from a cluster's objects."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

from branchwise.incidents.chain import Step
from branchwise.incidents.kubernetes import analysers, logs
from branchwise.incidents.kubernetes.addresses import addresses, service_at
from branchwise.incidents.kubernetes.analysers import Analyser, Subject, nodes, routes
from branchwise.incidents.kubernetes.faults import LIKELY, PASSED_ON, POSSIBLE, Fault, excerpt
from branchwise.incidents.kubernetes.logs import FailedCall
from branchwise.incidents.kubernetes.outages import Outage, outages
from branchwise.incidents.kubernetes.scope import Scope
from branchwise.masking import mask
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.workloads import Workload
from branchwise.telemetry.origins import citations

# How sure it is that something is behind a symptom that does not name it.
LOGGED = 0.9  # a call that fails, though every pod is ready
UNOBSERVED = 0.7  # a contradiction between objects, whose effect nothing shows
UNRELATED = 0.4  # trouble in a workload other than the one named
MOST_CITED = 4
MOST_CALLS = 5  # followed from one workload
REPEATED = 3  # failures of one call, below which it may have been retried


class ClusterExplainer:
    """A step's subject is an outage, a failed call, or a workload whose calls are to be followed."""

    def __init__(self, symptom: str, cluster: Cluster) -> None:
        self._symptom, self._cluster = symptom, cluster
        self._scope = Scope.of(symptom, cluster)
        self._calls = cache(lambda workload: logs.failed_calls(workload, cluster))
        self._first = _likeliest_first(self._starts())

    def first_steps(self) -> list[Step]:
        return self._first

    def steps_behind(self, step: Step) -> list[Step]:
        match step.subject:
            case Outage() as outage:
                faults = self._first_found(analysers.OF_OUTAGES, outage)
            case FailedCall() as call:
                faults = self._behind_call(call)
            case Workload() as workload:
                faults = [
                    *self._failed_calls(workload, 1.0),
                    *self._all_found(analysers.OF_NEEDS, workload, LOGGED),
                ]
            case _:
                faults = []
        return _likeliest_first(map(_step, faults))

    def has_findings(self) -> bool:
        """Whether the objects show trouble that bears on the symptom, as more than a lead."""
        firm = [step for step in self._first if step.link >= UNOBSERVED]
        behind = (each for step in firm for each in self.steps_behind(step))
        return any(each.kind == "outage" or each.blame >= LIKELY for each in chain(firm, behind))

    def _starts(self) -> Iterator[Step]:
        scope, cluster = self._scope, self._cluster
        related = self._dependencies(scope.named)
        for workload in dict.fromkeys([*related, *scope.workloads]):
            doubt = "" if workload in related else scope.doubt_about(workload, self._symptom, cluster)
            link = related.get(workload, UNRELATED if scope.named else UNOBSERVED if doubt else 1.0)
            for fault in self._troubles(workload, workload in scope.named):
                yield _step(replace(fault, link=fault.link * link), doubt)
        hosts = {pod["spec.nodeName"].text for workload in related for pod in workload.pods}
        for fault in (*nodes.everywhere(cluster), *routes.elsewhere(cluster)):
            is_related = (
                not scope.doubt or fault.component in hosts or fault.component in self._symptom.split()
            )
            yield _step(fault) if is_related else _step(replace(fault, link=UNRELATED), scope.doubt)

    def _troubles(self, workload: Workload, is_named: bool) -> Iterator[Fault]:
        is_asked_about = is_named or "restart" in self._symptom.lower()
        down = outages(workload, self._cluster, is_asked_about=is_asked_about)
        if workload.wanted == 0 and not is_named:
            down = [replace(each, link=link) for each in down if (link := self._is_missed(workload))]
        yield from down
        if not any(each.link == 1 for each in down):  # else its outage leads to these, if they matter
            yield from self._failed_calls(workload, 1.0 if is_named else LOGGED)
        yield from self._all_found(analysers.OF_WORKLOADS, workload, LOGGED if is_named else UNOBSERVED)
        asked = [
            each for words, each in analysers.ON_REQUEST.items() if re.search(words, self._symptom.lower())
        ]
        yield from self._all_found(asked, workload, 1.0 if is_named else UNOBSERVED)
        if is_named and not down:
            yield from self._logged_error(workload)

    def _is_missed(self, workload: Workload) -> float:
        """How sure it is that a workload with no replicas was not simply put away."""
        if not self._cluster.services_of(workload):
            return 0
        return 1.0 if workload.top.latest("ScalingReplicaSet", "SuccessfulDelete") else POSSIBLE

    def _failed_calls(self, workload: Workload, link: float) -> Iterator[Fault]:
        """Those with something behind them, and those that go on failing for no reason that shows."""
        for call in self._calls(workload)[:MOST_CALLS]:
            is_lasting = bool(call.host) and call.is_recent and call.count >= REPEATED
            behind = self._behind_call(call, follow=False)
            if behind or is_lasting:
                is_down = any(isinstance(each.subject, Outage) for each in behind)
                port = f":{call.port}" if call.port else ""
                callee = f" to {call.target}{port}" if call.host else ""
                yield Fault(
                    workload.name,
                    "failed call",
                    f"{workload.name}'s calls{callee} fail: {call.quote(170)}.",
                    [call.line],
                    f"Check that {call.target or 'what it calls'} is up, and reachable from {workload.name}.",
                    PASSED_ON + 0.1 if is_lasting else 0,
                    1.0 if is_down else link,
                    call,
                )

    def _behind_call(self, call: FailedCall, *, follow: bool = True) -> list[Fault]:
        callees = self._cluster.behind(call.service) if call.service else []
        down = [fault for each in callees for fault in outages(each, self._cluster) if fault.link == 1]
        found = self._first_found(analysers.OF_FAILED_CALLS, call)
        if any(fault.component == call.caller.name for fault in found):
            return found
        onward = (fault for each in callees if follow for fault in self._failed_calls(each, LOGGED))
        return down or found or list(onward)

    def _logged_error(self, workload: Workload) -> Iterator[Fault]:
        """For a workload of which nothing but its log is known."""
        own = [] if workload.template else self._cluster.logs_of(workload)
        if line := logs.last_words(own, must_be_error=True):
            statement = f"{workload.name} logs {excerpt(line.text, 200)}."
            yield Fault(workload.name, "error", statement, [line], "Start from that line.", PASSED_ON)

    def _dependencies(self, named: list[Workload]) -> dict[Workload, float]:
        """Those workloads, and all that their variables lead to, with how closely each bears on them."""
        found, waiting = dict.fromkeys(named, 1.0), list(named)
        while waiting:
            caller = waiting.pop()
            for address in filter(lambda each: each.host, addresses(caller, self._cluster)):
                service = service_at(address.host, caller.namespace, self._cluster)
                callees = self._cluster.behind(service) if service else []
                fresh = [each for each in callees if each not in found]
                found |= dict.fromkeys(fresh, LIKELY)
                waiting += fresh
        return found

    def _all_found(self, chosen: list[Analyser[Workload]], workload: Workload, link: float) -> list[Fault]:
        return [
            replace(fault, link=link) for analyser in chosen for fault in analyser(workload, self._cluster)
        ]

    def _first_found(self, ordered: list[Analyser[Subject]], subject: Subject) -> list[Fault]:
        return next(filter(None, (list(analyser(subject, self._cluster)) for analyser in ordered)), [])


def _step(fault: Fault, doubt: str = "") -> Step:
    locations = fault.locations[:MOST_CITED]
    cited = citations(locations)
    statement = re.sub(r"[^“”]+", lambda part: mask(part[0]), fault.statement)  # quotation marks must stay
    return Step(
        fault.component,
        statement,
        tuple(dict.fromkeys(cited[each] for each in locations)),
        link=fault.link,
        blame=fault.blame,
        advice=fault.advice,
        kind=fault.kind,
        doubt=doubt,
        subject=fault.subject,
    )


def _likeliest_first(steps: Iterable[Step]) -> list[Step]:
    return sorted(dict.fromkeys(steps), key=lambda step: (-step.link, -step.blame))
