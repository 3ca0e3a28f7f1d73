"""Fetches Apache Kafka's jars with Maven, which honours the user's mirrors and proxies in ~/.m2/settings.xml."""

import os
import ssl
import struct
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh32_hexdigest

from moodstream.errors import InstallError
from moodstream.services.programs import cache_folder, find_program, installing

POM = Path(__file__).with_name("pom.xml")
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def kafka_jars(java: Path) -> Path:
    """The folder of the broker's jars."""
    jars = cache_folder() / f"kafka-{xxh32_hexdigest(POM.read_bytes())}"
    with installing(jars):
        if not jars.exists():
            maven = find_program("mvn")
            print(f"Fetching Apache Kafka with Maven into {jars}, once.", file=sys.stderr)
            with TemporaryDirectory(dir=jars.parent) as scratch:
                _fetch(maven, java, Path(scratch))
                Path(scratch, "jars").rename(jars)
    return jars


def _fetch(maven: Path, java: Path, scratch: Path) -> None:
    (scratch / "pom.xml").write_bytes(POM.read_bytes())
    environ = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"}
    environ["PATH"] = os.pathsep.join([str(java.parent), os.environ.get("PATH", os.defpath)])
    # Java ignores SSL_CERT_FILE, which is how a network that inspects TLS names its authority to everything else.
    trust = ""
    if authorities := os.environ.get("SSL_CERT_FILE"):
        (scratch / "trust.jks").write_bytes(_trust_store(authorities))
        trust = "-Djavax.net.ssl.trustStore=trust.jks "
    environ["MAVEN_OPTS"] = trust + environ.get("MAVEN_OPTS", "")
    command = [str(maven), "--batch-mode", "--quiet", "--strict-checksums", _COPY, "-DoutputDirectory=jars"]
    said = subprocess.run(command, cwd=scratch, env=environ, capture_output=True, text=True, errors="replace")
    if said.returncode:
        first_line = (said.stdout + said.stderr).strip().partition("\n")[0]
        raise InstallError(f"Maven cannot fetch Apache Kafka: {first_line}")


def _trust_store(authorities: str) -> bytes:
    """A PEM file's certificates as a JKS file. keytool would need a run for each of them."""
    certificates = ssl.create_default_context(cafile=authorities).get_ca_certs(binary_form=True)
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, der in enumerate(certificates):
        # A trusted-certificate tag, an alias, a date, a type and the certificate.
        store += struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % number, 0, 5, b"X.509", len(der)) + der
    # The closing digest is left out: Java reads it only when given the store's password.
    return store
