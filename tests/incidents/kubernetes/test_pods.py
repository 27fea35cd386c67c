"""Why a workload is short of working pods, from admission to its probes."""

import pytest
from incidents.kubernetes.shop import assert_answer

UNWANTED = "2 node(s) didn't match Pod's node affinity/selector"


@pytest.mark.parametrize(
    ("message", "choice", "mechanism"),
    [
        (
            "exceeded quota: team, requested: limits.cpu=2, used: limits.cpu=7",
            "store",
            "ResourceQuota team.*cpu",
        ),
        (
            'error looking up service account store/shopper: serviceaccount "shopper" not found',
            "cart",
            "shopper",
        ),
        ("maximum memory usage per Container is 1Gi, but limit is 2Gi", "cart", "LimitRange.*2Gi"),
        ('violates PodSecurity "restricted:latest": privileged', "cart", "Pod Security.*privileged"),
        ('failed calling webhook "check.io": Post "https://checker.sys.svc:443": EOF', "checker", "webhook"),
    ],
)
def test_a_pod_that_is_not_admitted(shop, message, choice, mechanism):
    shop.refused(message)
    assert_answer(shop.diagnose(), choice, mechanism)


@pytest.mark.parametrize(
    ("reasons", "spec", "mechanism"),
    [
        (UNWANTED, {"nodeSelector": {"disk": "ssd"}}, "node selector, disk=ssd"),
        ("1 Insufficient memory, 1 node(s) were unschedulable", {}, "insufficient memory"),
        ("1 Insufficient cpu, 1 node(s) didn't match pod anti-affinity rules", {}, "anti-affinity"),
        ("2 node(s) didn't have free ports for the requested pod ports", {}, "host port"),
        (None, {"schedulerName": "batch"}, "scheduler batch"),
    ],
)
def test_a_pod_that_is_not_scheduled(shop, reasons, spec, mechanism):
    shop.pending(reasons, **spec)
    assert_answer(shop.diagnose(), "cart", mechanism)


def test_affinity_is_blamed_when_the_selector_is_met(shop):
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["z7"]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    shop.pending(UNWANTED, nodeSelector={"zone": "z0"}, affinity={"nodeAffinity": required})
    assert_answer(shop.diagnose(), "cart", r"node affinity \(zone In z7\)")


@pytest.mark.parametrize(
    ("node", "mechanism"),
    [
        ({"taints": [{"key": "gpu", "value": "only", "effect": "NoSchedule"}]}, "taint gpu=only:NoSchedule"),
        ({"unschedulable": True}, "cordoned.*node-a"),
    ],
)
def test_what_stops_the_one_node_that_fits_is_the_cause(shop, node, mechanism):
    shop.get("Node", "node-a")["spec"] = node
    shop.pending("1 node(s) didn't match Pod's node affinity/selector", nodeSelector={"zone": "z0"})
    assert_answer(shop.diagnose(), "cart", mechanism)


@pytest.mark.parametrize(
    ("unit", "trouble"),
    [
        ("kubelet", lambda shop: shop.unready()),
        ("containerd", lambda shop: shop.waiting("ContainerCreating")),
        ("kube-scheduler", lambda shop: shop.pending()),
        ("kube-controller-manager", lambda shop: shop.refused()),
        ("kube-proxy", lambda shop: None),
    ],
)
def test_a_stopped_service_is_its_nodes_fault(shop, unit, trouble):
    shop.stop(unit)
    trouble(shop)
    assert_answer(shop.diagnose(), "node-a", f"{unit} is down")


@pytest.mark.parametrize(
    ("claim", "volume", "mechanism"),
    [
        ({}, {"capacity": {"storage": "500Mi"}}, "requests 1Gi, more than the 500Mi"),
        ({"accessModes": ["ReadWriteMany"]}, {}, "access mode ReadWriteMany"),
        ({"storageClassName": "fast"}, {}, "storage class fast"),
        ({"selector": {"matchLabels": {"tier": "gold"}}}, {}, "selector tier=gold"),
        ({}, {"claimRef": {"name": "archive"}}, "already bound to the claim archive"),
    ],
)
def test_a_claim_that_does_not_bind(shop, claim, volume, mechanism):
    shop.claim(volume, **claim)
    assert_answer(shop.diagnose(), "cart", mechanism)


def test_a_claim_that_the_quota_left_no_room_for(shop):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "baskets"}}]
    shop.pending('persistentvolumeclaim "baskets" not found', volumes=volumes)
    assert_answer(shop.diagnose(), "cart", "baskets does not exist")
    amounts = {"requests.storage": "5Gi"}
    shop.add("ResourceQuota", "disks", status={"hard": amounts, "used": amounts})
    assert_answer(shop.diagnose(), "store", "ResourceQuota disks.*storage")


@pytest.mark.parametrize(
    ("said", "mechanism"),
    [
        ("rpc error: code = NotFound desc = not found", "tag is not found"),
        ("dial tcp: lookup registry.example on 10.0.0.2:53: no such host", "DNS"),
        ("failed to authorize: 401 Unauthorized", "without credentials from a pull secret"),
        ("429 Too Many Requests", "rate limit"),
    ],
)
def test_an_image_that_is_not_pulled(shop, said, mechanism):
    shop.waiting("ImagePullBackOff")
    shop.event("Failed", f'Failed to pull image "registry.example/denied/cart:1.4": {said}')
    assert_answer(shop.diagnose(), "cart", mechanism)


@pytest.mark.parametrize(
    ("message", "mechanism"),
    [
        ('secret "cart-keys" not found', "Secret cart-keys does not exist"),
        ("couldn't find key REGION in ConfigMap store/settings", "REGION is missing from its ConfigMap"),
        ("container has runAsNonRoot and image will run as root", "runAsNonRoot"),
    ],
)
def test_a_container_that_is_not_created(shop, message, mechanism):
    shop.waiting("CreateContainerConfigError", message)
    assert_answer(shop.diagnose(), "cart", mechanism)


def test_a_container_that_outgrows_its_limit(shop):
    shop.container["resources"] = {"limits": {"memory": "64Mi"}}
    shop.crashing(137, "OOMKilled")
    assert_answer(shop.diagnose(), "cart", "memory limit of 64Mi")


def test_a_crash_is_told_in_its_root_exception(shop):
    shop.crashing()
    shop.log("cart", "ERROR startup failed", "Caused by: org.shop.BadRate: -1", "\tat Rates.load", "Bye")
    assert_answer(shop.diagnose(), "cart", "BadRate: -1")


def test_two_containers_on_one_port(shop):
    shop.spec["containers"].append({"name": "exporter", "args": ["--listen", ":7070"]})
    shop.crashing()
    shop.log("cart", "listen tcp :7070: bind: address already in use")
    assert_answer(shop.diagnose(), "cart", "exporter both bind port 7070")


@pytest.mark.parametrize(
    ("probe", "said", "mechanism"),
    [
        ({"tcpSocket": {"port": 7071}}, "connection refused", "checks port 7071.*listens on 7070"),
        ({"httpGet": {"port": 7070}}, "malformed HTTP response", "wrong protocol, HTTP"),
        (
            {"httpGet": {"port": 7070, "path": "/ping"}},
            "HTTP probe failed with statuscode: 404",
            "404.*/ping",
        ),
        ({"tcpSocket": {"port": 7070}, "periodSeconds": 1}, "connection refused", "too early.*period 1s"),
    ],
)
def test_a_liveness_probe_that_kills(shop, probe, said, mechanism):
    shop.container["livenessProbe"] = probe
    shop.crashing(137)
    shop.event("Unhealthy", f"Liveness probe failed: {said}")
    assert_answer(shop.diagnose(), "cart", f"liveness probe .*{mechanism}")


def test_a_crash_is_not_blamed_on_a_probe_of_an_undeclared_port(shop):
    shop.container["livenessProbe"] = {"tcpSocket": {"port": 9000}}
    shop.crashing()
    shop.event("Unhealthy", "Liveness probe failed: connection refused")
    shop.log("cart", "KeyError: 'REGION'")
    assert_answer(shop.diagnose(), "cart", "KeyError")


def test_a_workload_that_was_scaled_away(shop):
    shop.refused()
    shop.get("Deployment")["spec"]["replicas"] = 0
    assert shop.diagnose().status == "needs_review"  # it may have been put away long ago
    shop.event("ScalingReplicaSet", "Scaled down replica set cart-6d5f8b7c9d to 0 from 1", "Deployment")
    assert_answer(shop.diagnose(), "cart", "scaled to 0 replicas")


def test_a_scheduler_that_runs_as_a_pod(shop):
    pod = shop.add("Pod", "kube-scheduler-node-b", spec={"nodeName": "node-b"}, status={"phase": "Running"})
    pod["metadata"]["namespace"] = "kube-system"
    shop.pending()
    assert_answer(shop.diagnose(), "node-b", "kube-scheduler is down")
