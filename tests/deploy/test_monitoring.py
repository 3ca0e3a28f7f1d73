import json
import math
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import httpx
import pytest
import yaml

from moodstream.cli.demo import SAMPLE
from moodstream.services.programs import find_program
from moodstream.services.server import Server, free_ports, listening
from tests.bundles import MARKERS, keyword_bundle
from tests.commands import MOODSTREAM, eventually, run

ROOT = Path(__file__).parents[2]
PROMETHEUS, GRAFANA = ROOT / "deploy" / "prometheus", ROOT / "deploy" / "grafana"
DASHBOARD = json.loads((GRAFANA / "dashboards" / "moodstream.json").read_text())
RULES = yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"][0]["rules"]
ALERTS = [rule for rule in RULES if "alert" in rule]


@pytest.mark.parametrize("arguments", [("check", "config", "prometheus.yml"), ("test", "rules", "rules.test.yml")])
def test_promtool_passes(arguments):
    promtool = shutil.which("promtool", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    assert promtool, "promtool is not on the PATH; `make test` installs it where it can"
    done = subprocess.run([promtool, *arguments], cwd=PROMETHEUS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_runbook_entry_and_is_tested_both_firing_and_quiet():
    entries = re.findall(r"^## (Moodstream\w+)$", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
    assert entries == [rule["alert"] for rule in ALERTS]
    assert [rule["annotations"]["runbook"] for rule in ALERTS] == [f"docs/runbook.md#{e.lower()}" for e in entries]
    cases = yaml.safe_load((PROMETHEUS / "rules.test.yml").read_text())["tests"]
    tested = {(check["alertname"], bool(check["exp_alerts"])) for case in cases for check in case["alert_rule_test"]}
    assert tested == {(entry, firing) for entry in entries for firing in (True, False)}


def test_the_provisioned_dashboard_is_what_its_source_builds():
    assert json.loads(runpy.run_path(str(GRAFANA / "dashboard.py"))["render"]()) == DASHBOARD


@pytest.fixture
def prometheus(tmp_path):
    """The shipped configuration, scraping quickly. Gives the worker's and the console's ports, and a query function."""
    port, *targets = free_ports(3)
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    for job, target in zip(config["scrape_configs"], targets, strict=True):
        job.pop("dns_sd_configs", None)
        job["static_configs"] = [{"targets": [f"127.0.0.1:{target}"]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expression):
        with urlopen(f"http://127.0.0.1:{port}/api/v1/query?{urlencode({'query': expression})}") as answer:
            return [float(series["value"][1]) for series in json.load(answer)["data"]["result"]]

    command = [find_program("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    with Server("Prometheus", command, tmp_path, lambda: listening(port) and "ready" in (tmp_path / "log").read_text()):
        yield *targets, query


def give_a_verdict(env, address):
    adding = [*MOODSTREAM, "console", "users", "add", "ann"]
    subprocess.run(adding, env=env, input=b"a long enough password", check=True)
    with httpx.Client(base_url=address, follow_redirects=True) as browser:

        def post(path, **fields):
            return browser.post(path, data={"csrfmiddlewaretoken": browser.cookies["moodstream-csrf"], **fields})

        browser.get("/")
        post("/sign-in", username="ann", password="a long enough password")
        post(post("/next").url.path, action="no_concern", seen=10**6).raise_for_status()


def test_after_a_replay_and_a_verdict_every_panel_and_every_rule_has_data(env, prometheus, tmp_path):
    port, console_metrics, query = prometheus
    (console_port,) = free_ports(1)
    console = [*MOODSTREAM, "console", f"--port={console_port}", f"--metrics-port={console_metrics}"]
    keyword_bundle(tmp_path / "bundle")
    command = [*MOODSTREAM, "worker", f"--model={tmp_path / 'bundle'}", f"--metrics-port={port}"]
    (tmp_path / "crisis.jsonl").write_text(json.dumps({"subject": "sam", "text": MARKERS["self-harm"]}))
    # A rate needs a sample from before the writings, and a histogram's series appear with its first one.
    (tmp_path / "first.jsonl").write_text('{"subject": "first", "text": "tea"}\n')
    run(env, "replay", tmp_path / "first.jsonl")
    with (
        Server("The console", console, tmp_path / "console", lambda: True, env),
        Server("The worker", command, tmp_path / "worker", lambda: query("moodstream_writings_total") == [1], env),
    ):
        run(env, "replay", tmp_path / "crisis.jsonl")
        run(env, "replay", SAMPLE)
        sent = 2 + sum(file.read_text().count("<WRITING>") for file in SAMPLE.iterdir())
        eventually(lambda: query("moodstream_writings_total") == [sent] and query("moodstream:lag:sum") == [0])
        eventually(lambda: query("sum(moodstream_console_open_cases) > 0"))
        give_a_verdict(env, f"http://127.0.0.1:{console_port}")
        eventually(lambda: query("moodstream_console_confirmed_ratio"))

        expressions = [(panel["title"], t["expr"]) for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
        assert {title for title, _ in expressions} == {p["title"] for p in DASHBOARD["panels"] if p["type"] != "row"}
        expressions += [
            ("a rule", name) for rule in RULES for name in re.findall(r"moodstream[:_][\w:]+", rule["expr"])
        ]
        expressions += [("a variable", name) for name in re.findall(r"label_values\((\w+)", json.dumps(DASHBOARD))]
        for title, expression in expressions:
            values = query(re.sub(r"\$__\w+", "5m", expression).replace("$condition", "depression"))
            assert values and all(map(math.isfinite, values)), f"{title}: {expression} gave {values}"
