"""deploy/, as promtool, kubectl and a real Prometheus read it. No cluster and no Grafana is started."""

import json
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from ocrmill.app.settings import Settings
from tests.support.documents import encoded, tagged_image
from tests.support.prometheus import prometheus, promtool
from tests.support.running import ROOT, code_of, server_process, simulated_vllm_process, wait_for

pytestmark = pytest.mark.real

ALERTS, ALERT_TESTS = ROOT / "deploy/prometheus/alerts.yaml", ROOT / "deploy/prometheus/alerts.test.yaml"
RULES = {rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]}
PANELS = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
TEAMS = """
metrics_keys = ["key-of-prometheus"]
[teams.legal]
keys = ["key-of-legal"]
disk_quota_mb = 1
[teams.sales]
keys = ["key-of-sales"]
"""


@pytest.fixture(scope="module")
def objects(needs):
    rendered = subprocess.check_output([needs.variable("TEST_KUBECTL"), "kustomize", ROOT / "deploy/kubernetes"])
    return {each["kind"]: each for each in yaml.safe_load_all(rendered)}


@pytest.fixture
def pod(objects):
    return objects["Deployment"]["spec"]["template"]


@pytest.fixture
def container(pod):
    (only,) = pod["spec"]["containers"]
    return only


@pytest.fixture
def variables(objects, container):
    """What comes from a Secret is None."""
    return objects["ConfigMap"]["data"] | {each["name"]: each.get("value") for each in container["env"]}


def test_the_alerts_pass_their_tests(needs):
    needs.variable("TEST_PROMETHEUS")
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ALERT_TESTS)


def test_every_alert_fires_in_a_test_stays_quiet_in_another_and_is_documented():
    cases = [case for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case["exp_alerts"]} == RULES.keys()
    assert {case["alertname"] for case in cases if not case["exp_alerts"]} == RULES.keys()
    documented = re.findall(r"^\| `(Ocrmill\w+)` \| (\w+) \|", (ROOT / "docs/kubernetes.md").read_text("utf-8"), re.M)
    assert dict(documented) == {name: rule["labels"]["severity"] for name, rule in RULES.items()}


def test_the_objects_find_the_pods(objects, pod, container):
    labels, (port,) = pod["metadata"]["labels"], container["ports"]
    assert objects["Service"]["spec"]["selector"] == labels
    for kind in ("Deployment", "PodDisruptionBudget", "PodMonitor"):
        assert objects[kind]["spec"]["selector"]["matchLabels"] == labels
    assert objects["Service"]["spec"]["ports"][0]["targetPort"] == port["name"]
    assert objects["PodMonitor"]["spec"]["podMetricsEndpoints"][0]["port"] == port["name"]
    assert objects["ScaledObject"]["spec"]["scaleTargetRef"]["name"] == objects["Deployment"]["metadata"]["name"]


def test_the_pod_suits_the_image(pod, container):
    image = (ROOT / "Dockerfile").read_text()
    assert f"OCRMILL_PORT={container['ports'][0]['containerPort']} " in image
    assert f"USER {pod['spec']['securityContext']['runAsUser']}\n" in image
    assert re.search(r"OCRMILL_DATA_DIR=(\S+)", image)[1] in [each["mountPath"] for each in container["volumeMounts"]]


def test_the_pods_variables_are_settings_and_hold_no_secret(objects, pod, variables):
    names = {name.removeprefix("OCRMILL_").lower() for name in variables if name.startswith("OCRMILL_")}
    assert names <= Settings.model_fields.keys()
    assert variables["OCRMILL_DATABASE_URL"] is None and "Secret" not in objects
    assert pod["spec"]["enableServiceLinks"] is False  # The Service's name would give an OCRMILL_PORT.


def test_a_changed_teams_file_reaches_the_pod(container, variables):
    folder = variables["OCRMILL_TEAMS_FILE"].rpartition("/")[0]
    (mount,) = (each for each in container["volumeMounts"] if each["mountPath"] == folder)
    assert "subPath" not in mount


def test_a_pod_has_the_time_to_pause_and_drain(pod, container, variables):
    program, pause = container["lifecycle"]["preStop"]["exec"]["command"]
    assert program == "sleep"
    assert pod["spec"]["terminationGracePeriodSeconds"] > float(pause) + float(variables["OCRMILL_DRAIN_SECONDS"])


def test_the_probes_need_no_key_and_only_readiness_follows_the_engine(container, tmp_path):
    paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    with (
        simulated_vllm_process() as (url, vllm),
        server_process(tmp_path, "--api-key", "key", "--vllm-url", url, "--verify", "off", "--workers", 1) as http,
    ):
        wait_for(lambda: [http.get(path).status_code for path in paths] == [200, 200, 200])
        vllm.kill()
        wait_for(lambda: [http.get(path).status_code for path in paths] == [200, 200, 503])


def test_every_panel_follows_the_chosen_data_source():
    assert {panel["datasource"]["uid"] for panel in PANELS if panel["type"] != "row"} == {"${datasource}"}
    assert len({panel["id"] for panel in PANELS}) == len(PANELS)


def send_work(http):
    """Each team sends an upload and a job, and one of them a job that is over its quota."""
    page = encoded(tagged_image(1))
    for team in ("legal", "sales"):
        for path in ("/ocr", "/jobs"):
            key = {"Authorization": f"Bearer key-of-{team}"}
            http.post(path, files={"file": ("page.png", page)}, headers=key).raise_for_status()
    for _ in range(2):
        over_half = {"file": ("page.png", page + bytes(600_000))}
        refused = http.post("/jobs", files=over_half, headers={"Authorization": "Bearer key-of-legal"})
    assert code_of(refused) == (507, "disk_full")


@pytest.mark.timeout(300)
def test_every_query_has_data_from_real_replicas(needs, shared, objects, pod, tmp_path):
    needs.variable("TEST_PROMETHEUS")
    (teams := tmp_path / "teams.toml").write_text(TEAMS)
    scaling = objects["ScaledObject"]["spec"]["triggers"][0]["metadata"]["query"]
    alerts = [rule["expr"] for rule in RULES.values()]
    unanswered = {
        scaling,
        RULES["OcrmillRefusesToStore"]["expr"],
        *(each["expr"].replace("$__rate_interval", "1m") for panel in PANELS for each in panel.get("targets", [])),
        *re.findall(r"ocrmill_\w+", " ".join(alerts)),
        # An alert's labels must exist too: a matcher on a missing one would never fire, or always.
        *(
            f'{metric}{{{label}!=""}}'
            for metric, matchers in re.findall(r"(ocrmill_\w+){(.*?)}", " ".join(alerts))
            for label in re.findall(r'(\w+)[=!~]+"', matchers)
        ),
    }
    # These are the labels that the PodMonitor gives.
    job = pod["metadata"]["labels"][objects["PodMonitor"]["spec"]["jobLabel"]]
    labels = {"namespace": objects["PodMonitor"]["metadata"]["namespace"]}

    with ExitStack() as started:
        url, _ = started.enter_context(simulated_vllm_process())
        flags = [*shared.flags, "--teams-file", teams, "--vllm-url", url, "--verify", "off", "--workers", 1]
        replicas = [started.enter_context(server_process(tmp_path / name, *flags, env=shared.env)) for name in "ab"]
        wait_for(lambda: all(http.get("/readyz").is_success for http in replicas))
        urls = [http.url for http in replicas]
        scraper = started.enter_context(prometheus(tmp_path, urls, "key-of-prometheus", job, labels))
        wait_for(lambda: scraper.values("up") == [1, 1])

        def all_are_answered():  # A rate needs work both before and after a scrape, so the work goes on.
            for http in replicas:
                send_work(http)
            scraped_at = max(scraper.values("timestamp(up)"))
            wait_for(lambda: min(scraper.values("timestamp(up)")) > scraped_at)
            unanswered.difference_update([query for query in unanswered if scraper.values(query)])
            return not unanswered

        for _ in range(10):
            if all_are_answered():
                break
        assert not unanswered
        assert len(scraper.values(scaling)) == 1  # KEDA takes no more.
        assert len(scraper.values('sum by (team) (ocrmill_tokens_total{team=~"legal|sales"}) > 0')) == 2
        firing = {name for name, rule in RULES.items() if scraper.values(rule["expr"])}
        # The disk is the test machine's own, and the first job's pages may be yet to count.
        assert firing - {"OcrmillDiskLow", "OcrmillBacklogStuck"} == {"OcrmillRefusesToStore"}
