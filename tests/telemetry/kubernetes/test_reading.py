"""Every form of kubectl's output gives the same objects, each fact with its lines."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import branchwise as bw
from branchwise.files import find_files
from branchwise.telemetry.kubernetes.merging import merged
from branchwise.telemetry.kubernetes.reading import read_cluster
from branchwise.telemetry.kubernetes.serialized import from_api
from branchwise.telemetry.origins import citations

EXAMPLE = Path(__file__).parents[3] / "examples" / "cluster"
NAME = "cart-6d5f8b7c9d-x2x7z"
ENDED = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": NAME,
        "namespace": "store",
        "labels": {"app": "cart", "tier": "back"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "cart-6d5f8b7c9d"}],
    },
    "spec": {
        "containers": [
            {
                "name": "main",
                "resources": {"limits": {"memory": "64Mi"}},
                "livenessProbe": {"httpGet": {"port": 7070, "path": "/healthz"}, "periodSeconds": 5},
            }
        ]
    },
    "status": {
        "containerStatuses": [{"name": "main", "ready": False, "restartCount": 4, "lastState": ENDED}]
    },
}
DESCRIBED = f"""\
Name:           {NAME}
Namespace:      store
Labels:         app=cart
                tier=back
Status:         Running
Controlled By:  ReplicaSet/cart-6d5f8b7c9d
Containers:
  main:
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
    Ready:          False
    Restart Count:  4
    Limits:
      memory:  64Mi
    Liveness:  http-get http://:7070/healthz delay=0s timeout=1s period=5s #success=1 #failure=3
Events:
  Type     Reason   Age                From     Message
  ----     ------   ----               ----     -------
  Warning  BackOff  9s (x7 over 2m1s)  kubelet  Back-off restarting failed container
"""
TABLE = f"""\
NAME                    READY   STATUS             RESTARTS      AGE
{NAME}   0/1     CrashLoopBackOff   4 (30s ago)   3m
web-5c9c9fdd9d-b2b4b    1/1     Running            0             3m
"""
LISTED = {"kind": "PodList", "apiVersion": "v1", "items": [{k: v for k, v in POD.items() if k != "kind"}]}
DUMP = f"""\
{json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": []}, indent=4)}
{json.dumps(LISTED, indent=4)}
==== START logs for container main of pod store/{NAME} ====
{{
loading rates
==== END logs for container main of pod store/{NAME} ====
"""
FORMS = {
    "describe": DESCRIBED,
    "yaml": "# saved by hand\n---\n" + yaml.safe_dump(POD),
    "json": json.dumps(POD | {"note": "🛒"}, indent=4),
    "compact json": json.dumps(LISTED),
    "dump": DUMP,
    "transcript": f"me@box:~$ kubectl get pods\n{TABLE}me@box:~$ kubectl describe pod {NAME}\n{DESCRIBED}",
    "no prompts": TABLE + DESCRIBED,
    "coloured": DESCRIBED.replace("Name:", "\x1b[33mName\x1b[0m:"),
    "indented": "".join(f"    {line}\n" for line in DESCRIBED.splitlines()),
}


def read(folder, warnings=None, **texts):
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    return read_cluster(find_files([folder]), pytest.fail if warnings is None else warnings.append)[0]


def cited(fact):
    return citations([fact.location])[fact.location]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_pod(tmp_path, form):
    cart = read(tmp_path, saved=FORMS[form]).workload("cart", "store")
    [pod] = cart.pods
    [main] = cart.containers_of(pod)
    assert (cart.top.kind, pod.labels) == ("Deployment", {"app": "cart", "tier": "back"})
    assert (main.restarts, main.is_ready, main.ended["reason"].text) == (4, False, "OOMKilled")
    assert [main.spec["livenessProbe"][key].text for key in ("httpGet.port", "periodSeconds")] == [
        "7070",
        "5",
    ]
    quote = cited(main.spec["resources.limits.memory"]).quote
    assert "64Mi" in quote
    assert "\n" not in quote


def test_the_apis_reply_needs_no_file():
    [pod] = merged(from_api(LISTED, "pods")).all("Pod", "store")
    assert cited(pod["spec.containers"].find("name", "main")["resources"]).source == "pods"


def test_events_keep_their_age_count_and_line(tmp_path):
    events = (
        "LAST SEEN   TYPE     REASON   OBJECT                      MESSAGE\n"
        f"2m          Normal   Pulled   pod/{NAME}   Pulled  in 1s\n"
    )
    pod = read(tmp_path, a=DESCRIBED, b=events).get("Pod", NAME)
    assert [(each.reason, each.age, each.count) for each in pod.events] == [
        ("Pulled", 120, 1),
        ("BackOff", 9, 7),
    ]
    assert cited(pod.events[-1]).place == "a, line 20"


def test_a_manifest_fills_in_what_describe_leaves_out_and_overrides_nothing(tmp_path):
    metadata = {"name": NAME, "labels": {"old": "label"}}
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"dnsPolicy": "Default"}}
    pod = read(tmp_path, a=DESCRIBED, b=yaml.safe_dump(manifest)).get("Pod", NAME)
    assert (pod["spec.dnsPolicy"].text, list(pod.labels)) == ("Default", ["app", "tier"])


def test_manifests_alone_show_no_cluster(tmp_path):
    assert not read(tmp_path, a="apiVersion: v1\nkind: Service\nmetadata:\n  name: cart\n")


def test_logs_are_known_by_marker_command_or_file_name(tmp_path):
    command = f"$ kubectl logs -n store {NAME} --previous\nsecond\n$ kubectl get pods\n{TABLE}"
    cluster = read(tmp_path, a=DUMP, b=command, **{"cart.previous.log": "third\n", "notes.txt": "none\n"})
    logs = cluster.logs_of(cluster.workload("cart"))
    assert [log.block.lines[-1] for log in logs] == ["loading rates", "second", "third"]


def test_a_config_maps_values_are_not_taken_for_objects(tmp_path):
    value = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: inner"
    text = f"Name:         files\nNamespace:    store\n\nData\n====\npod.yaml:\n----\n{value}\n\n"
    [config] = read(tmp_path, a=text + "Events:  <none>\n").objects
    assert config["data"].texts == {"pod.yaml": value}


def test_a_described_network_policy_keeps_each_rules_ports_and_peers(tmp_path):
    text = """\
Name:         fence
Namespace:    store
Created on:   2026-05-04 10:00:00 +0000 UTC
Spec:
  PodSelector:     app in (cart,web)
  Allowing ingress traffic:
    To Port: 7070/TCP
    From:
      PodSelector: app=web
    ----------
    To Port: <any> (traffic allowed to all ports)
    From: <any> (traffic not restricted by source)
  Not affecting egress traffic
  Policy Types: Ingress
"""
    first, second = read(tmp_path, a=text).get("NetworkPolicy", "fence")["spec.ingress"]
    assert [each["port"].text for each in first["ports"]] == ["7070"]
    assert [each["podSelector.matchLabels"].texts for each in first["from"]] == [{"app": "web"}]
    assert not second["ports"]
    assert not second["from"]


def test_a_secrets_values_are_never_kept(tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys", "uid": "1"}}
    data = read(tmp_path, a=yaml.safe_dump(secret | {"data": {"colour": "Ymx1ZQ=="}})).get("Secret", "keys")[
        "data"
    ]
    assert data.texts == {"colour": "[masked]"}
    assert "Ymx1ZQ" not in cited(data).quote


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (json.dumps(POD, indent=4)[:300], "cut off or malformed at line"),
        ("apiVersion: v1\nkind: " + "[" * 500, "nested too deeply"),
        (
            "apiVersion: v1\na0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
            "aliases repeat too much",
        ),
    ],
    ids=["cut off", "deep", "aliases"],
)
def test_a_bad_document_is_named_and_the_rest_is_read(tmp_path, text, reason):
    warnings = []
    assert read(tmp_path, warnings, bad=text, good=DESCRIBED).get("Pod", NAME)
    [warning] = warnings
    assert "bad" in warning
    assert reason in warning


def test_the_example_is_diagnosed():
    result = bw.diagnose("The shop is down", EXAMPLE)
    assert (result.status, result.choice, result.warnings) == ("answered", "cart", [])


@given(st.sampled_from(list(FORMS)), st.randoms(use_true_random=False))
def test_output_with_lines_lost_or_cut_is_still_read(tmp_path_factory, form, random):
    lines = [
        line[: random.choice([None] * 9 + [12])] for line in FORMS[form].split("\n") if random.random() < 0.9
    ]
    cluster = read(tmp_path_factory.mktemp("cut"), [], a="\n".join(lines), b=TABLE)
    assert cluster.workload("web").ready == 1
