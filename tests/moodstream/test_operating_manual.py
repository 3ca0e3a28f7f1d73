"""docs/operating.md says what the commands do."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from agents.defaults import DEFAULT_REDIS
from agents.settings import Settings
from moodstream.cli import app
from streams.kafka.connection import Kafka
from tests.commands import run

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "operating.md").read_text()
TABLE = {
    variable: (flag.strip(" `"), default.strip())
    for variable, flag, default in re.findall(r"^\| `(MOODSTREAM_\w+)` \|(.*?)\|(.*?)\|", MANUAL, re.MULTILINE)
}


def options(command):
    yield from (option for option in command.params if option.envvar)
    for subcommand in getattr(command, "commands", {}).values():
        yield from options(subcommand)


def test_the_table_has_every_variable_that_the_code_names_and_no_other():
    source = "".join(file.read_text() for name in ("moodstream", "streams") for file in (ROOT / name).rglob("*.py"))
    fields = {field.validation_alias or f"MOODSTREAM_{name.upper()}" for name, field in Settings.model_fields.items()}
    assert set(TABLE) == set(re.findall(r"MOODSTREAM_[A-Z_]+", source)) | fields - {"--new-topic"}


def test_the_table_gives_each_variables_flag_and_default():
    flags, defaults = {}, {"MOODSTREAM_KAFKA": Kafka.brokers, "MOODSTREAM_PREFIX": Kafka.prefix}
    defaults["MOODSTREAM_REDIS"] = DEFAULT_REDIS
    for option in options(get_command(app)):
        flags[option.envvar] = option.opts[0]
        if isinstance(option.default, Path):
            defaults[option.envvar] = f"~/{option.default.relative_to(Path.home())}"
        elif option.default is not None:
            defaults[option.envvar] = str(option.default).lower()
    assert {variable: flag for variable, (flag, _) in TABLE.items() if flag} == flags
    assert {name: default[1:-1] for name, (_, default) in TABLE.items() if re.fullmatch("`[^`]+`", default)} == defaults


@pytest.mark.slow
def test_the_commands_for_local_services_print_alerts_as_written(offline_env):
    script = re.search(r"## Local services\s+```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    env = offline_env | {"PATH": f"{Path(sys.executable).parent}:{offline_env['PATH']}"}
    try:
        done = subprocess.run(
            ["sh", "-ec", f"trap 'kill $! || :' EXIT\n{script}"], cwd=ROOT, env=env, capture_output=True
        )
    finally:
        run(env, "services", "down")
    assert done.returncode == 0, done.stderr
    assert b"sample-" in done.stdout
