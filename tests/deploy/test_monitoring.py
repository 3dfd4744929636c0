"""The shipped Prometheus files and dashboard, against a real Prometheus that scrapes two real centers."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack

import httpx
import psutil
import pytest

from bandwatch.wire import Health
from tests.deploy.programs import DEPLOY, run
from tests.system.harness import PATIENCE_S, RunningCenter, wait_for
from tests.system.scripted import ScriptedNode, decided

RULES = (DEPLOY / "prometheus/bandwatch.rules.yml").read_text()
DASHBOARD = json.loads((DEPLOY / "grafana/bandwatch.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
EVERYTHING = {"center": ".+", "zone": ".+", "band": ".+", "__rate_interval": "1m", "__range": "1h"}
HEALTH = Health(gain_db=28.0, floor_db=-40.0, sweep_s=0.1, observed_ratio=0.1, cpu_celsius=50.0)
NORTH = 'north "hill" <&>'


class Monitored:
    """Two centers, each with a node named attic that reports whenever Prometheus is asked."""

    def __init__(self, folder, cleanup):
        self.south = cleanup.enter_context(RunningCenter(folder / "south"))
        # As in the container, so that the token is needed.
        self.north = cleanup.enter_context(RunningCenter(folder / "north", arguments=["--http", "0.0.0.0:0"]))
        files = [self.south.enroll("attic", "south"), self.north.enroll("attic", NORTH)]
        self._nodes = [cleanup.enter_context(ScriptedNode(file, HEALTH)) for file in files]

        settings = shutil.copytree(DEPLOY / "prometheus", folder / "prometheus")
        shutil.copy(self.north.folder.token_path, settings / "bandwatch-north.token")
        config = settings / "existing-prometheus.yml"
        text = config.read_text().replace("127.0.0.1:8580", self.south.url.removeprefix("http://"))
        text = text.replace("north.example.org:8580", self.north.url.removeprefix("http://"))
        config.write_text(text.replace("15s", "1s"))
        options = [f"--config.file={config}", "--web.listen-address=127.0.0.1:0", "--log.level=warn"]
        server = cleanup.enter_context(subprocess.Popen(["prometheus", *options, f"--storage.tsdb.path={folder}/tsdb"]))
        cleanup.callback(server.kill)
        sockets = psutil.Process(server.pid).net_connections
        [port] = wait_for(lambda: [one.laddr.port for one in sockets() if one.status == "LISTEN"], "Prometheus")
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=PATIENCE_S)
        self._http = cleanup.enter_context(client)
        wait_for(lambda: self._http.get("/-/ready").is_success, "Prometheus to be ready")

    def ask(self, query, **chosen):
        """The series that have a number, as (labels, value)."""
        for node in self._nodes:
            node.send(decided((99.9e6, 101.95e6)))  # a tenth of the band
            node.read()
        query = re.sub(r"\$(\w+)", lambda variable: (EVERYTHING | chosen)[variable[1]], query)
        answer = self._http.get("/api/v1/query", params={"query": query}).json()
        assert answer["status"] == "success", answer
        return [(one["metric"], float(one["value"][1])) for one in answer["data"]["result"] if one["value"][1] != "NaN"]


@pytest.fixture(scope="module")
def monitored(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Monitored(tmp_path_factory.mktemp("monitored"), cleanup)


def test_two_centers_under_one_prometheus(monitored):
    def eventually(query, **chosen):
        return wait_for(lambda: monitored.ask(query, **chosen), f"data for {query}", every_s=0.3)

    assert monitored.north.http.get(f"{monitored.north.url}/metrics").status_code == 401
    run("promtool", "check", "metrics", input=monitored.south.http.get(f"{monitored.south.url}/metrics").text)

    for center, zone in [(monitored.south, "south"), (monitored.north, "north.*")]:
        for query in QUERIES:
            eventually(query, center=center.url.removeprefix("http://"), zone=zone)
    for query in QUERIES:
        eventually(query)

    found = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        found[variable["name"]] = {labels[label] for labels, _ in eventually(selector)}
    assert len(found["center"]) == 2 and found["zone"] >= {"south", NORTH} and found["band"]

    stats = {panel["title"]: panel["targets"][0]["expr"] for panel in DASHBOARD["panels"] if panel["type"] == "stat"}
    assert eventually(stats["Nodes up"]) == [({}, 2)]
    assert eventually(stats["Nodes down"]) == [({}, 0)]
    assert eventually(stats["Occupied"], zone="south") == [({}, pytest.approx(0.1))]

    # The rules' unit tests make up their series, so a misspelt name would pass there.
    for metric in set(re.findall(r"bandwatch_\w+", RULES)):
        eventually(metric)


def test_promtool_passes_the_rules_and_both_configurations(tmp_path):
    settings = shutil.copytree(DEPLOY / "prometheus", tmp_path / "prometheus")
    (settings / "secrets").mkdir()
    (settings / "secrets/token").touch()
    (settings / "bandwatch-north.token").touch()
    run("promtool", "check", "config", "prometheus.yml", "existing-prometheus.yml", cwd=settings)
    run("promtool", "test", "rules", "bandwatch.rules.test.yml", cwd=settings)
    tested = re.findall(r"alertname: (\w+)", (settings / "bandwatch.rules.test.yml").read_text())
    assert set(tested) == set(re.findall(r"alert: (\w+)", RULES))
