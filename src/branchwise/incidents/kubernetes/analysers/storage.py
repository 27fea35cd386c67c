"""Claims that do not bind, and volumes that do not mount."""

from collections.abc import Iterator

from branchwise.incidents.kubernetes import naming
from branchwise.incidents.kubernetes.analysers import admission
from branchwise.incidents.kubernetes.faults import LIKELY, SHOWN, Evidence, Fault, excerpt
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.notation import quantity, selects, written
from branchwise.telemetry.kubernetes.objects import KubeObject
from branchwise.telemetry.kubernetes.workloads import Workload

Mismatch = tuple[str, list[Evidence]]

_CLAIM_EVENTS = ("ProvisioningFailed", "FailedBinding", "VolumeMismatch", "ExternalProvisioning", "ClaimLost")


def unbound_claim(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    if not outage.pod or outage.spec["nodeName"]:
        return
    said = outage.event("FailedScheduling")
    for volume in outage.spec["volumes"]:
        if not (name := volume["persistentVolumeClaim.claimName"].text):
            continue
        claim = cluster.get("PersistentVolumeClaim", name, outage.namespace)
        if claim and claim["status.phase"].text != "Bound":
            is_waiting_for_pod = claim.latest("WaitForFirstConsumer") and not claim.latest(*_CLAIM_EVENTS)
            if not is_waiting_for_pod or (said and "persistent volumes to bind" in said.message):
                yield _unbound(outage, claim, said, cluster)
        elif not claim and (
            (said and f'"{name}" not found' in said.message)
            or cluster.lacks("PersistentVolumeClaim", name, outage.namespace)
        ):
            yield _over_quota(outage.workload, name, cluster) or Fault(
                outage.name,
                "storage",
                f"{outage.name} cannot start: its PersistentVolumeClaim {name} does not exist.",
                [said, volume],
                f"Create the claim {name}, or correct claimName.",
            )


def refused_claim(workload: Workload, cluster: Cluster) -> Iterator[Fault]:
    """A claim that a manifest declares for this workload, and for which the quota had no room."""
    for claim in cluster.missing("PersistentVolumeClaim", workload.namespace):
        is_own = naming.stem(workload.name) in naming.stem(claim.name)
        if is_own and (fault := _over_quota(workload, claim.name, cluster)):
            yield fault


def failed_mount(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    if any(each.status["state.running"].is_given or each.ended for each in outage.containers):
        return
    precise = outage.event("FailedAttachVolume") or outage.event("FailedMount", saying="MountVolume")
    if event := precise or outage.event("FailedMount", "FailedMapVolume"):
        yield Fault(
            outage.name,
            "storage",
            f"{outage.name} cannot mount a volume: {excerpt(event.message, 220, around='^')}.",
            [event],
            "Provide what the volume refers to, or release it where it is still attached.",
        )


def _over_quota(workload: Workload, name: str, cluster: Cluster) -> Fault | None:
    declared = cluster.declared("PersistentVolumeClaim", name, workload.namespace)
    request = declared["spec.resources.requests.storage"] if declared else None
    wanted = {"requests.storage": quantity(request.text) if request else 1, "persistentvolumeclaims": 1}
    if not (spent := admission.spent_quota(workload.namespace, wanted, cluster)):
        return None
    quota, standing, shown = spent
    size = f" for {request}" if request else ""
    effect = f"{workload.name}'s storage claim {name}{size} cannot be created ({standing})"
    return admission.quota_fault(workload.namespace, quota.name, effect, [shown, request])


def _unbound(outage: Outage, claim: KubeObject, said: Evidence, cluster: Cluster) -> Fault:
    event = claim.latest(*_CLAIM_EVENTS)
    why, evidence = _why_unbound(claim, cluster) or ("", [])
    blame = SHOWN if why else LIKELY
    why = why or (excerpt(event.message, 180) if event else "no volume has been found for it")
    statement = f"{outage.name}'s PersistentVolumeClaim {claim.name} cannot bind: {why}."
    advice = "Make the claim and a volume agree, or provide another volume."
    return Fault(outage.name, "storage", statement, [*evidence, event, claim, said], advice, blame)


def _why_unbound(claim: KubeObject, cluster: Cluster) -> Mismatch | None:
    wanted, named = claim["spec.storageClassName"], claim["spec.volumeName"].text
    volumes = [each for each in cluster.all("PersistentVolume") if named in ("", each.name)]
    storage_class = cluster.get("StorageClass", wanted.text)
    if storage_class and not storage_class["provisioner"].text.endswith("no-provisioner") and not named:
        return None  # its provisioner's events tell
    is_missing = cluster.lacks("StorageClass", wanted.text) or claim.latest(
        *_CLAIM_EVENTS, saying="storageclass."
    )
    if (
        wanted
        and is_missing
        and not any(each["spec.storageClassName"].text == wanted.text for each in volumes)
    ):
        return f"its storage class {wanted} does not exist", [wanted]
    if named and cluster.lacks("PersistentVolume", named):
        return f"the volume {named} that it names does not exist", [claim["spec.volumeName"]]
    # The volume that comes nearest shows what stands in the way.
    volumes.sort(key=lambda each: each["status.phase"].text != "Available")
    mismatches = [list(_mismatches(claim, volume)) for volume in volumes]
    nearest = min(mismatches, key=len, default=None)
    return nearest[0] if nearest else None


def _mismatches(claim: KubeObject, volume: KubeObject) -> Iterator[Mismatch]:
    wants, has, phase = claim["spec"], volume["spec"], volume["status.phase"]
    if (holder := has["claimRef.name"]) and (holder.text != claim.name or phase.text == "Released"):
        state = "Released, and still reserved for" if phase.text == "Released" else "already bound to"
        yield f"the volume {volume.name} is {state} the claim {holder}", [holder, volume]
    for key, what in (("storageClassName", "storage class"), ("volumeMode", "volume mode")):
        if wants[key].is_given and has[key].is_given and wants[key].text != has[key].text:
            asked, offered = wants[key].text or "none", has[key].text or "none"
            yield f"it asks for {what} {asked}, but {volume.name} has {offered}", [wants[key], has[key]]
    request, capacity = wants["resources.requests.storage"], has["capacity.storage"]
    if capacity and quantity(request.text) > quantity(capacity.text):
        yield (
            f"it requests {request}, more than the {capacity} capacity of {volume.name}",
            [request, capacity],
        )
    modes, offers = ([each.text for each in side["accessModes"]] for side in (wants, has))
    if offers and not set(modes) <= set(offers):
        why = f"it asks for access mode {', '.join(modes)}, but {volume.name} offers {', '.join(offers)}"
        yield why, [wants["accessModes"], has["accessModes"]]
    if not selects(selector := wants["selector"], volume.labels):
        why = f"its selector {written(selector)} does not match the labels of the volume {volume.name}"
        yield why, [selector, volume["metadata.labels"]]
