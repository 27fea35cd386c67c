"""One analyser for each way in which a cluster fails. Each examines one subject, and yields faults."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from branchwise.incidents.kubernetes.analysers import (
    admission,
    containers,
    controllers,
    data_stores,
    images,
    network,
    nodes,
    probes,
    routes,
    scheduling,
    services,
    storage,
    variables,
)
from branchwise.incidents.kubernetes.faults import Fault
from branchwise.incidents.kubernetes.logs import FailedCall
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.workloads import Workload

Subject = TypeVar("Subject")
Analyser = Callable[[Subject, Cluster], Iterable[Fault]]

# In the order of a pod's life. The first stage that fails explains all that follow, so it alone is reported.
OF_OUTAGES: list[Analyser[Outage]] = [
    controllers.scaled_to_zero,
    admission.refused_pod,
    nodes.host_down,
    storage.unbound_claim,
    scheduling.unscheduled,
    containers.evicted_or_stuck,
    containers.out_of_memory,
    containers.missing_configuration,
    storage.failed_mount,
    images.failed_pull,
    containers.failed_start,
    containers.port_conflict,
    probes.misdirected,
    probes.killed,
    containers.crash,
    probes.never_ready,
    controllers.stalled,
    containers.other_warning,
]

# From the caller to the callee, and again the first that finds anything is reported.
OF_FAILED_CALLS: list[Analyser[FailedCall]] = [
    data_stores.refusal,
    network.name_resolution,
    variables.behind_call,
    routes.behind_call,
    services.behind_call,
    nodes.proxy_down,
    network.blocked_call,
    data_stores.hidden_address,
]

# Faults in what a workload needs, which may make it crash, and then those that keep its callers from it.
# Either may show while every pod is ready, and all are reported.
OF_NEEDS: list[Analyser[Workload]] = [variables.of_workload, storage.refused_claim, admission.denied_request]
OF_WORKLOADS: list[Analyser[Workload]] = [
    *OF_NEEDS,
    services.of_workload,
    routes.of_workload,
    network.isolated,
]

# Settings that are faults only if they are what the user asks about, by the words that would ask.
ON_REQUEST: dict[str, Analyser[Workload]] = {
    r"scal(?:e|ing)|hpa|slow|latency|overload": controllers.autoscaling,
    r"drain|evict|disruption|pdb|upgrade": controllers.disruption_budget,
    r"cron|job|schedul|r[au]n\b|roll|deploy|stuck": controllers.suspended,
    r"throttl|cpu|slow|latency|performance": containers.cpu_limit,
}
