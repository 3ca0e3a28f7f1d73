"""Fetches Apache Kafka's jars with Maven, which honours the user's mirrors and proxies in ~/.m2/settings.xml."""

import os
import ssl
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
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
        (scratch / "trust.p12").write_bytes(_trust_store(authorities))
        trust = "-Djavax.net.ssl.trustStore=trust.p12 "
    environ["MAVEN_OPTS"] = trust + environ.get("MAVEN_OPTS", "")
    command = [str(maven), "--batch-mode", "--quiet", "--strict-checksums", _COPY, "-DoutputDirectory=jars"]
    said = subprocess.run(command, cwd=scratch, env=environ, capture_output=True, text=True, errors="replace")
    if said.returncode:
        first_line = (said.stdout + said.stderr).strip().partition("\n")[0]
        raise InstallError(f"Maven cannot fetch Apache Kafka: {first_line}")


def _trust_store(authorities: str) -> bytes:
    """A PEM file's certificates as a PKCS #12 trust store, with no password."""
    trusted = ssl.create_default_context(cafile=authorities).get_ca_certs(binary_form=True)
    # System bundles hold a few old roots with a serial number of 0, which cryptography warns of and Java accepts.
    with warnings.catch_warnings(action="ignore"):
        certificates = [x509.load_der_x509_certificate(der) for der in trusted]
    # Java keeps one certificate for each name, so each gets a name of its own.
    named = [pkcs12.PKCS12Certificate(one, b"%d" % number) for number, one in enumerate(certificates)]
    return pkcs12.serialize_java_truststore(named, NoEncryption())
