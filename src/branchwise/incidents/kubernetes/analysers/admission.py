"""Requests that the API server refuses: quotas, limit ranges, service accounts, policies and RBAC."""

import re
from collections.abc import Iterator

from branchwise.incidents.kubernetes import logs
from branchwise.incidents.kubernetes.faults import LIKELY, Evidence, Fault, excerpt
from branchwise.incidents.kubernetes.outages import Outage, creation_failure
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.notation import quantity
from branchwise.telemetry.kubernetes.objects import KubeObject
from branchwise.telemetry.kubernetes.workloads import Workload

_QUOTA = re.compile(r"exceeded quota: ([\w.-]+), (requested: .*)")
_ACCOUNT = re.compile(r'serviceaccount "([\w.-]+)" not found')
_WEBHOOK = re.compile(r'failed calling webhook "([^"]+)"(?:.*?https://([\w-]+)\.)?')
_RBAC = re.compile(r'serviceaccount:[\w-]+:([\w.-]+)\\?" cannot (\w+) resource \\?"([\w./-]+)')
_RULES = [
    (
        r"failed quota",
        "a ResourceQuota",
        "Give every container the requests and limits that the quota counts.",
    ),
    (r"usage per |limit to request ratio", "a LimitRange", "Bring its resources within the LimitRange."),
    (r"violates PodSecurity", "Pod Security admission", "Give it the securityContext that the level needs."),
    (
        r"admission webhook|AdmissionPolicy",
        "an admission policy",
        "Change its pod template to meet the policy.",
    ),
    (r"", "the API server", "Correct its pod template as the message says."),
]


def refused_pod(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    if outage.pod or not (failure := creation_failure(outage.workload)):
        return
    name, message = outage.name, failure.text if isinstance(failure, Field) else failure.message
    if found := _QUOTA.search(message):
        quota = cluster.get("ResourceQuota", found[1], outage.namespace)
        effect = f"{name}'s pods cannot be created ({found[2]})"
        yield quota_fault(outage.namespace, found[1], effect, [failure, quota])
    elif found := _ACCOUNT.search(message):
        if not cluster.get("ServiceAccount", found[1], outage.namespace):  # else it has since been made
            yield Fault(
                name,
                "service account",
                f"{name}'s pods cannot be created: its service account {found[1]} does not exist.",
                [failure, outage.spec["serviceAccountName"]],
                f"Create the ServiceAccount {found[1]}, or correct serviceAccountName.",
            )
    elif found := _WEBHOOK.search(message):
        yield Fault(
            found[2] or found[1],
            "webhook",
            f"The admission webhook {found[1]} does not answer, so {name} gets no pods: "
            f"{excerpt(message, 110)}.",
            [failure],
            "Restore the webhook's service, or remove its configuration if it is no longer used.",
        )
    else:
        refuser, advice = next(rule[1:] for rule in _RULES if re.search(rule[0], message))
        said = excerpt(message.rpartition("is forbidden: ")[2], 190, around="^")
        yield Fault(name, "admission", f"{name}'s pods are refused by {refuser}: {said}.", [failure], advice)


def denied_request(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    if hit := logs.search(cluster.logs_of(workload), _RBAC):
        (account, verb, resource), line = hit[0].groups(), hit[1]
        yield Fault(
            workload.name,
            "permissions",
            f"{workload.name} is forbidden to {verb} {resource}: "
            f"no RBAC role gives its service account {account} that permission.",
            [line, workload.template["spec.serviceAccountName"]],
            f"Bind {account} to a Role that allows {verb} on {resource}.",
            LIKELY,
        )


def spent_quota(
    namespace: str, wanted: dict[str, float], cluster: Cluster
) -> tuple[KubeObject, str, Field] | None:
    """A quota with no room for these amounts, how its resource stands, and where that is shown."""
    for quota in cluster.all("ResourceQuota", namespace):
        for resource, hard in quota["status.hard"].entries.items():
            used = quota["status.used"].texts.get(resource, "0")
            more = wanted.get(resource.removeprefix("count/").rpartition("/")[2])
            if more is not None and quantity(used) + more > quantity(hard.text):
                return quota, f"{resource}: {used} used of {hard}", hard
    return None


def quota_fault(namespace: str, quota: str, effect: str, evidence: list[Evidence]) -> Fault:
    """Its namespace is the thing to fix or, where the files do not name that, the quota itself."""
    whose = f"Namespace {namespace}" if namespace else "The namespace"
    statement = f"{whose} has exceeded its ResourceQuota {quota}, so {effect}."
    return Fault(
        namespace or quota, "quota", statement, evidence, f"Raise {quota}, or free some of what it counts."
    )
