"""Arguments and options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_HOME = Path.home() / ".local" / "share" / "moodstream"

Home = Annotated[
    Path, Option(envvar="MOODSTREAM_HOME", show_default=False, help="Folder for models and the local services' data.")
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Model = Annotated[
    str | None,
    Option(
        envvar="MOODSTREAM_MODEL",
        help="A bundle: NAME, NAME@VERSION or its folder. By default the promoted one, or else the built-in one.",
    ),
]
Decider = Annotated[
    str | None,
    Option(
        envvar="MOODSTREAM_DECIDER",
        help="sequential, mlp, forest, bvi, count-5 or count-10. By default the bundle's best on validation.",
    ),
]
Budget = Annotated[
    float | None,
    Option(
        envvar="MOODSTREAM_BUDGET",
        help="False alerts that the sequential decider may raise per 1,000 ordinary writings, for each condition.",
    ),
]
Device = Annotated[
    str | None, Option(envvar="MOODSTREAM_DEVICE", help="cpu, cuda or cuda:N. By default CUDA when there is one.")
]
Brokers = Annotated[
    str | None,
    Option("--kafka", envvar="MOODSTREAM_KAFKA", metavar="HOST:PORT", help="Kafka's brokers, with commas between."),
]
Prefix = Annotated[
    str | None,
    Option(envvar="MOODSTREAM_PREFIX", help="Names the topics, the workers' group and the Redis keys [moodstream]."),
]
Redis = Annotated[
    str | None,
    Option(
        "--redis",
        envvar="MOODSTREAM_REDIS",
        metavar="URL",
        help="redis://HOST:PORT, or rediss:// for TLS. Give a URL with a password by the variable.",
    ),
]
