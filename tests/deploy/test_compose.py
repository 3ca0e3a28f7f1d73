"""What can be checked with no Docker engine: Compose's own reading of the files, and their settings on real servers."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from moodstream.services.jars import POM
from moodstream.services.kafka import KafkaServer
from moodstream.services.programs import find_program
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, free_ports
from tests.brokers import answers_a_stranger
from tests.commands import MOODSTREAM, eventually, run

ROOT = Path(__file__).parents[2]


def read(env_file, *overrides):
    files = [f"--file={name}" for name in ("docker-compose.yml", *overrides)]
    command = [find_program("docker-compose"), f"--env-file={env_file}", *files, "config", "--format=json"]
    environ = {name: value for name, value in os.environ.items() if not name.endswith("_PASSWORD")}
    return subprocess.run(command, cwd=ROOT, env=environ, capture_output=True, text=True)


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "Makefile", folder)
    subprocess.run(["make", ".env"], cwd=folder, check=True, capture_output=True)
    return folder / ".env"


@pytest.fixture(scope="module")
def compose(env_file):
    done = read(env_file)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_there_is_no_default_password(env_file):
    refused = read(os.devnull)
    assert refused.returncode
    assert "make .env" in refused.stderr
    assert len(set(re.findall(r"_PASSWORD=([0-9a-f]{48})\n", env_file.read_text()))) == 3
    assert env_file.stat().st_mode & 0o077 == 0


def test_every_kafka_listener_demands_the_password_that_its_clients_are_given(compose):
    kafka = compose["services"]["kafka"]["environment"]
    clients = [service["environment"] for service in compose["services"].values() if "build" in service]
    (password,) = {client["MOODSTREAM_KAFKA_PASSWORD"] for client in clients}
    protocols = dict(pair.split(":") for pair in kafka["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"].split(","))
    for name in re.findall(r"(\w+)://", kafka["KAFKA_LISTENERS"]):
        assert protocols[name] == "SASL_PLAINTEXT"
        assert f'user_moodstream="{password}"' in kafka[f"KAFKA_LISTENER_NAME_{name}_PLAIN_SASL_JAAS_CONFIG"]
    assert f'password="{password}"' in compose["configs"]["kafka-client"]["content"]


def test_servers_are_pinned_checked_durable_and_published_on_loopback_only(compose):
    servers = {name: service for name, service in compose["services"].items() if name != "replay"}
    assert set(servers) == {"kafka", "redis", "worker", "console", "prometheus", "grafana"}
    base = re.search(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    for service in servers.values():
        assert re.search(r":v?\d+\.\d+\.\d+", service.get("image", base))
        assert service["healthcheck"]["test"]
        assert "volume" in [mount["type"] for mount in service["volumes"]]
        assert all(Path(mount["source"]).exists() for mount in service["volumes"] if mount["type"] == "bind")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    assert f"<version>{servers['kafka']['image'].partition(':')[2]}</version>" in POM.read_text()


def test_workers_are_not_root_and_scale_where_prometheus_looks(compose):
    worker = compose["services"]["worker"]
    assert re.findall(r"^USER (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    assert not {"ports", "container_name", "hostname", "user"} & set(worker)
    job, _ = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    (lookup,) = job["dns_sd_configs"]
    assert (lookup["names"], str(lookup["port"])) == (["worker"], worker["environment"]["MOODSTREAM_METRICS_PORT"])


def test_the_console_is_scraped_on_a_port_that_is_not_published_and_its_intake_starts_off(compose):
    console = compose["services"]["console"]
    flags = dict(zip(console["command"][1::2], console["command"][2::2], strict=True))
    _, job = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"console:{flags['--metrics-port']}"]}]
    assert [str(port["target"]) for port in console["ports"]] == [flags["--port"]]
    assert console["environment"]["MOODSTREAM_INTAKE_TOKEN"] == ""


def test_grafana_is_provisioned_with_what_is_mounted(compose):
    grafana = compose["services"]["grafana"]
    mounts = {mount["target"]: Path(mount["source"]) for mount in grafana["volumes"]}
    provisioning = mounts["/etc/grafana/provisioning"]
    (provider,) = yaml.safe_load((provisioning / "dashboards/moodstream.yml").read_text())["providers"]
    (source,) = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"]
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"]
    assert (mounts[str(home.parent)] / home.name).is_file()
    assert source["url"] == f"http://prometheus:{compose['services']['prometheus']['ports'][0]['target']}"
    scraping = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def test_the_gpu_override_gives_the_worker_a_gpu_and_keeps_its_settings(compose, env_file):
    worker = json.loads(read(env_file, "docker-compose.gpu.yml").stdout)["services"]["worker"]
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert worker["environment"] == compose["services"]["worker"]["environment"] | {"MOODSTREAM_DEVICE": "cuda"}


@pytest.mark.slow
def test_the_services_settings_commands_and_health_checks_work_outside_docker(compose, offline_env, tmp_path):
    ports = dict(zip(("29092", "9092", "9093", "6379", "9464", "8470", "8471"), free_ports(7), strict=True))
    text = re.sub(r"(?<=://)(?=:\d+,)|\b(kafka|redis)(?=:\d{4})|0\.0\.0\.0", "127.0.0.1", json.dumps(compose))
    text = re.sub(rf"\b({'|'.join(ports)})(?=[\",/])(?<!\s\d{{4}})", lambda port: str(ports[port[1]]), text)
    text = text.replace("/src/", f"{ROOT}/").replace("/var/lib/kafka/", "")
    services = json.loads(text)["services"]
    kafka_settings = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in services["kafka"]["environment"].items()
    }
    redis_settings = dict(line.split(" ", 1) for line in compose["configs"]["redis"]["content"].splitlines())
    worker, replay, console = services["worker"], services["replay"], services["console"]
    env = offline_env | worker["environment"]

    def started(name, service):
        def healthy():
            return not subprocess.run(
                [sys.executable, *service["healthcheck"]["test"][2:]], capture_output=True
            ).returncode

        return Server(
            name, [*MOODSTREAM, *service["command"]], tmp_path / name, healthy, offline_env | service["environment"]
        )

    with (
        KafkaServer(tmp_path / "kafka", (ports["29092"], ports["9093"]), kafka_settings),
        RedisServer(tmp_path / "redis", ports["6379"], redis_settings["requirepass"], redis_settings),
        started("worker", worker),
        started("console", console),
    ):
        run(offline_env | replay["environment"], *replay["command"], "--speed=1e7")
        run(env, "status", "--timeout=120")
        assert not any(answers_a_stranger(ports[port]) for port in ("29092", "9092", "9093"))
        from_the_host = offline_env | replay["environment"] | {"MOODSTREAM_KAFKA": f"127.0.0.1:{ports['9092']}"}
        assert "sample-" in run(from_the_host, "alerts", "--from-beginning", "--until-idle=0").stdout
        metrics = f"http://127.0.0.1:{ports['8471']}/metrics"
        eventually(lambda: re.search(r"open_cases\S+ [1-9]", httpx.get(metrics).text))
