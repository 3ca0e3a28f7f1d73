"""Arguments and options that mean the same in every command."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from agents.defaults import CONSOLE_PORT, DEFAULT_HOME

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
        help="redis://HOST:PORT, redis+cluster://HOST:PORT,... or redis+sentinel://HOST:PORT,.../NAME; rediss for TLS. "
        "Give a URL with a password by the variable.",
    ),
]
ConsoleUrl = Annotated[
    str | None,
    Option(
        envvar="MOODSTREAM_CONSOLE_URL",
        metavar="URL",
        help=f"Where reviewers reach the console, as https://review.example.org [http://127.0.0.1:{CONSOLE_PORT}].",
    ),
]


@dataclass(frozen=True)
class ModelOptions:
    """The options of every command that scores a corpus."""

    model: Model = None
    decider: Decider = None
    budget: Budget = None
    device: Device = None
    home: Home = DEFAULT_HOME


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: a parameter whose type is a dataclass becomes one option for each of its fields.

    Typer sees the fields, and the command gets the dataclass.
    """
    own = signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def expanded(**given: Any) -> None:
        gathered = {
            name: group(**{field: given.pop(field) for field in fields[name]}) for name, group in groups.items()
        }
        command(**given, **gathered)

    flat = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (fields[name].values() if name in groups else [own[name]])
    ]
    expanded.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded
