import os
import shutil
import subprocess
from pathlib import Path

import pytest
import trustme

from moodstream.errors import InstallError
from moodstream.services import jars
from moodstream.services.programs import find_program
from tests.commands import run


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Writes programs to an otherwise empty PATH, on a machine whose conda channel holds nothing."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MOODSTREAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MOODSTREAM_CONDA_CHANNEL", (tmp_path / "channel").as_uri())

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("java", "echo 'openjdk 17.0.15 2025-04-15'"),
        ("java", "echo 'openjdk 21 2023-09-19'"),
        ("java", "echo 'Picked up JAVA_TOOL_OPTIONS: -Dx 1 ' >&2; echo 'java 25.0.1 2025-10-21 LTS'"),
        ("mvn", r"printf '\033[1mApache Maven 3.8.7\033[m\n'"),
        ("redis-server", "echo 'Redis server v=7.0.15 sha=00000000:0 bits=64'"),
        ("prometheus", "echo 'prometheus, version 2.42.0+ds' >&2"),
    ],
)
def test_a_program_on_the_path_is_used(fake, name, script):
    assert fake(name, script) == find_program(name)


@pytest.mark.parametrize(
    "script", ["echo 'openjdk 11.0.2 2019-01-15'", "echo 'Unable to locate a Java 17 Runtime.' >&2; exit 1"]
)
def test_an_old_or_false_java_is_passed_over_and_a_failed_install_says_what_to_do(fake, script):
    fake("java", script)
    with pytest.raises(InstallError, match=r"^cannot install java from conda-forge \(.*\); put java 17 or later"):
        find_program("java")


def test_a_failed_fetch_of_kafka_gives_mavens_reason_and_is_not_cached(fake, tmp_path):
    fake("mvn", """[ "$1" = --version ] && echo 'Apache Maven 3.9.9' && exit; echo '[ERROR] no route'; exit 1""")
    with pytest.raises(InstallError, match=r"Apache Kafka: \[ERROR\] no route$"):
        jars.kafka_jars(tmp_path / "java")
    assert not list((tmp_path / "cache").glob("*/"))


def test_a_cache_that_cannot_be_written_is_a_failed_install(fake, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.raises(InstallError, match="MOODSTREAM_CACHE"):
        find_program("redis-server")


def test_java_trusts_every_authority_of_a_pem_file(tmp_path):
    (tmp_path / "all.pem").write_bytes(b"".join(trustme.CA().cert_pem.bytes() for _ in range(3)))
    (tmp_path / "trust.p12").write_bytes(jars._trust_store(str(tmp_path / "all.pem")))
    keytool = [find_program("java"), "sun.security.tools.keytool.Main", "-list", "-keystore", tmp_path / "trust.p12"]
    listed = subprocess.run(keytool, input="\n", capture_output=True, text=True, start_new_session=True, check=True)
    assert listed.stdout.count("trustedCertEntry") == 3


@pytest.mark.slow
def test_services_start_on_a_machine_with_no_java_maven_or_redis(offline_env, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("dirname", "basename", "uname", "ls", "expr", "tr"):
        (tools / name).symlink_to(shutil.which(name))
    env = offline_env | {
        "PATH": str(tools),
        "MOODSTREAM_CACHE": str(tmp_path / "a cache"),
        "MAVEN_OPTS": f"{os.environ.get('MAVEN_OPTS', '')} -Dmaven.repo.local={tmp_path / 'maven'}",
    }
    try:
        run(env, "services", "up")
        assert "MOODSTREAM_KAFKA=" in run(env, "services", "env").stdout
    finally:
        run(env, "services", "down")
    assert {Path(file).parent.name for file in tmp_path.glob("a cache/*/installed")} == {
        "openjdk",
        "maven",
        "redis-server",
    }
    shutil.rmtree(tmp_path / "a cache")
