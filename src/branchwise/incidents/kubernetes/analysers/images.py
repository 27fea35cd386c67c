"""Images that cannot be pulled."""

import re
from collections.abc import Iterator

from branchwise.incidents.kubernetes.faults import LIKELY, SHOWN, Fault, excerpt
from branchwise.incidents.kubernetes.outages import Outage
from branchwise.telemetry.kubernetes.cluster import Cluster

_WAITING = re.compile(r"ErrImage|ImagePull|InvalidImageName|ImageInspectError|RegistryUnavailable")
_OFFICIAL = re.compile(r"(?:docker\.io/)?(?:library/)?[^/]+")  # Docker Hub's own images
_DENIED = r"unauthorized|forbidden|denied|no basic auth|authentication required|authorization failed"
# What the runtime says, what that means, and what to do. The first that fits is taken.
_FAILURES = [
    (
        r"no such host|name resolution|lookup \S+",
        "DNS cannot resolve its registry",
        "Correct the registry's name.",
    ),
    (r"toomanyrequests|too many requests", "the registry's rate limit is spent", "Log in, or use a mirror."),
    (
        r"x509|tls:|HTTP response to HTTPS",
        "the registry's TLS is not trusted",
        "Have the nodes trust its CA.",
    ),
    (r"no space left", "the node's disk is full", "Free space on the node."),
    (
        r"no match for platform|no matching manifest",
        "it is not built for the node's platform",
        "Build it so.",
    ),
    (r"invalid reference|InvalidImageName|parse image", "its name is invalid", "Correct the image's name."),
    (r"NeverPull|policy of Never", "it is not on the node, and imagePullPolicy is Never", "Allow the pull."),
    (
        r"repository does not exist",
        "the repository does not exist, or needs a pull secret",
        "Correct the image's name or, if it is private, add imagePullSecrets.",
    ),
    (_DENIED, "the registry denies access", "Give the pod a pull secret that the registry accepts."),
    (
        r"not ?found|manifest unknown",
        "that name or tag is not found in the registry",
        "Correct or push the tag.",
    ),
    (
        r"timeout|refused|unreachable|no route|deadline",
        "its registry cannot be reached",
        "Check the nodes' egress.",
    ),
    (r"", "the pull fails", "Check the image's name, and the pod's pull secrets."),
]


def failed_pull(outage: Outage, cluster: Cluster) -> Iterator[Fault]:
    container = next(
        (each for each in outage.containers if _WAITING.search(each.waiting["reason"].text)), None
    )
    event = outage.event("Failed", saying="to pull image") or outage.event(
        "InspectFailed", "ErrImageNeverPull"
    )
    if not container and (outage.containers or not event):
        return
    waiting = container.waiting if container else None
    message = event.message if event else f"{waiting['reason']} {waiting['message']}" if waiting else ""
    quoted = re.search(r'image "([^"]+)"', message)
    spec = container.spec["image"] if container else None
    image = quoted[1] if quoted else spec.text if spec else ""
    said = re.sub(r'"[^"]*"', "", message).replace(image or "\0", "")  # its name may hold any word
    pattern, why, advice = next(each for each in _FAILURES if re.search(each[0], said, re.IGNORECASE))
    secrets, lost = outage.spec["imagePullSecrets"], outage.event("FailedToRetrieveImagePullSecret")
    if pattern == _DENIED and _OFFICIAL.fullmatch(image):
        why = "the registry refuses it though such images are public, so its name or tag is probably wrong"
        advice = "Correct the image's name or tag; if they are right, check the registry's mirror."
    elif pattern == _DENIED and lost:
        why += ", and its image pull secret does not exist"
    elif pattern == _DENIED:
        why += (
            " to the credentials in its pull secret" if secrets else " without credentials from a pull secret"
        )
    words = f" ({excerpt(said.rpartition(': ')[2], 70)})" if pattern else ""
    shown = image if len(image) <= 110 else f"…{image[-110:]}"
    statement = f"{outage.name} cannot pull its image {shown}".strip() + f": {why}{words}."
    yield Fault(
        outage.name, "image", statement, [event, spec, lost, waiting], advice, SHOWN if pattern else LIKELY
    )
