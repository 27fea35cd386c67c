"""Joins every view of an object into one, and gives each its events."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from branchwise.telemetry.kubernetes.cluster import Cluster
from branchwise.telemetry.kubernetes.fields import Field
from branchwise.telemetry.kubernetes.notation import age, moment
from branchwise.telemetry.kubernetes.objects import CLUSTER_WIDE, Event, KubeObject, Log, Record, Unit, View


def merged(records: Iterable[Record]) -> Cluster:
    records = list(records)
    views = [each for each in records if isinstance(each, KubeObject)]
    events = [each for each in records if isinstance(each, Event)]
    logs = [each for each in records if isinstance(each, Log)]
    views += [_mention(each.kind, each.name, each.namespace, each) for each in events]
    named = {each.name for each in views}
    views += [_mention("Pod", log.subject, log.namespace, log) for log in logs if log.subject not in named]
    _place(views)

    by_identity = defaultdict(list)
    for view in views:
        by_identity[view.kind, view.name, view.namespace].append(view)
    objects = _present([_joined(each) for each in by_identity.values()])
    now = _latest_time(objects, events)
    for each in objects:
        dated = (replace(one, age=now - one.time) if now and one.time else one for one in each.events)
        oldest = (age(each["metadata.age"].text) or math.inf) * 2  # before that, it was a namesake's
        own = (event for event in dated if (event.age or 0) <= oldest)
        each.events = sorted(own, key=lambda event: -math.inf if event.age is None else -event.age)
    return Cluster(objects, [each for each in records if isinstance(each, Unit)], logs, now)


def _mention(kind: str, name: str, namespace: str, by: Event | Log) -> KubeObject:
    if isinstance(by, Log):
        return KubeObject(kind, name, namespace, Field({}), View.MENTION, None)
    return KubeObject(kind, name, namespace, Field({}), View.MENTION, by.location, [by])


def _place(views: list[KubeObject]) -> None:
    """Gives a view that shows no namespace that of its object's other views, or of its file's other rows."""
    known = defaultdict(set)
    for view in views:
        if view.kind in CLUSTER_WIDE:
            view.namespace = ""
        elif view.namespace:
            known[view.kind, view.name].add(view.namespace)
    by_file = defaultdict(list)
    for view in views:
        if not view.namespace and view.kind not in CLUSTER_WIDE:
            by_file[view.location and view.location.origin].append(view)
    for unplaced in by_file.values():
        votes = Counter(each for view in unplaced for each in sorted(known[view.kind, view.name]))
        for view in unplaced:
            own = known[view.kind, view.name]
            view.namespace = next((each for each, _ in votes.most_common() if each in own or not own), "")


def _joined(views: list[KubeObject]) -> KubeObject:
    best, *rest = sorted(views, key=lambda each: -each.view)
    fields = best.fields
    for other in rest:
        if best.view < View.API or other.view is View.TABLE:  # the API's view is complete, but for ages
            fields = fields.filled_from(other.fields)
    row = next((each.location for each in views if each.view is View.TABLE), best.location)
    return replace(
        best, fields=fields, location=row, events=[event for each in views for event in each.events]
    )


def _present(objects: list[KubeObject]) -> list[KubeObject]:
    """Events outlive their objects, so one that a listing of its kind leaves out has been deleted."""
    listed = Counter((each.kind, each.namespace) for each in objects if each.view >= View.TABLE)
    return [
        each
        for each in objects
        if each.view is not View.MENTION or not each.events or listed[each.kind, each.namespace] < 2
    ]


def _latest_time(objects: list[KubeObject], events: list[Event]) -> float | None:
    """About when the cluster was captured."""
    beats = (
        moment(each.condition("Ready")["lastHeartbeatTime"].text) for each in objects if each.kind == "Node"
    )
    return max(filter(None, [*beats, *(each.time for each in events)]), default=None)
