"""`moodstream erisk`."""

from hashlib import sha256
from typing import Annotated

from typer import Option, Typer

from agents.defaults import DEFAULT_HOME
from moodstream.cli.options import Device, Home, Model
from moodstream.errors import CommandError
from streams.conditions import condition_name

MAX_RUNS = 5

erisk = Typer(help="Take part in the eRisk lab.", no_args_is_help=True, rich_markup_mode=None)


@erisk.command()
def submit(
    url: Annotated[
        str | None,
        Option(
            "--url",
            envvar="MOODSTREAM_ERISK_URL",
            metavar="URL",
            help="The task's base, before /getwritings or /getdiscussions.",
        ),
    ] = None,
    condition: Annotated[
        str | None, Option(metavar="NAME", help="The task's condition. Needed if the bundle has several.")
    ] = None,
    decider: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="One for each run, from run 0 on; five at most. By default the bundle's best."),
    ] = None,
    rounds: Annotated[
        int | None, Option(min=1, help="The number of rounds, if known: the last five then have a lower threshold.")
    ] = None,
    timeout: Annotated[
        float, Option(min=0.1, metavar="SECONDS", help="How long to wait for a reply, and to retry getting a round.")
    ] = 3600,
    patience: Annotated[
        float,
        Option(min=0, metavar="SECONDS", help="How long an unconfirmed answer may take to count, before it is resent."),
    ] = 300,
    allow_http: Annotated[bool, Option("--allow-http", help="Let the URL be http:// on another host.")] = False,
    model: Model = None,
    device: Device = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Answer the lab's server, round by round, with the decisions that `detect` would make.

    The team's token comes from MOODSTREAM_ERISK_TOKEN. Progress is saved after every step: after a crash, run the
    same command again.

    \b
    Example:
      moodstream erisk submit --url https://lab.example.org/task2 --condition depression \\
          --decider sequential --decider mlp --decider bvi
    """
    from agents.settings import load_settings
    from streams.delivery.web import web_client

    settings = load_settings(erisk_url=url)
    url, token = settings.erisk_url, settings.erisk_token
    if not url:
        raise CommandError("give the task's base URL with --url or MOODSTREAM_ERISK_URL")
    if not token:
        raise CommandError("set MOODSTREAM_ERISK_TOKEN to your team's token")
    deciders = [name.strip() for names in decider or () for name in names.split(",")]
    if len(deciders) > MAX_RUNS:
        raise CommandError(f"the lab takes {MAX_RUNS} runs at most, and --decider names {len(deciders)}")
    client = web_client(url, "--url", timeout, allow_http)

    from agents.detection.detector import Detector
    from model_store.store import find_bundle
    from model_store.weights import load_scorer
    from moodstream.erisk.journal import Progress, open_journal
    from moodstream.erisk.lab import Lab
    from moodstream.erisk.rounds import take_part
    from moodstream.erisk.scoring import Runs
    from moodstream.views.terminal import note, progress
    from streams.corpus.tally import counted

    bundle = find_bundle(home, model)
    conditions = bundle.manifest.conditions
    condition = condition_name(condition) if condition else conditions[0] if len(conditions) == 1 else ""
    if condition not in conditions:
        raise CommandError(f"--condition must be one of {', '.join(conditions)}")
    scorer = load_scorer(bundle, device)
    detectors = [Detector(bundle, name, rounds=rounds, scorer=scorer) for name in deciders or [bundle.manifest.decider]]
    setup = f"{condition} under {bundle.label} ({bundle.checksum[:12]}) with {', '.join(d.decider for d in detectors)}"
    task = sha256(f"{url.rstrip('/')} {token}".encode()).hexdigest()[:16]
    path = home / "erisk" / f"{task}.sqlite"
    with client, open_journal(path) as journal, progress("Rounds", rounds) as advance:
        saved = journal.load()
        # Round 0 can still be scored afresh, which mends a wrong number of runs.
        if saved is None or (saved.setup != setup and saved.round == 0):
            saved = Progress(setup, [{} for _ in detectors], [{} for _ in detectors])
        if saved.setup != setup:
            raise CommandError(f"{path} was begun for {saved.setup}: resume with the same options")
        advance(max(saved.round, 0))
        lab = Lab(client, url, token, timeout, note)
        for _ in take_part(lab, journal, Runs(detectors, condition, saved), patience, note):
            advance(1)
    note(f"Answered {counted(saved.round + 1, 'round')}; the server has no more.")
    for run, (detector, answers) in enumerate(zip(detectors, saved.answers, strict=True)):
        flagged = sum(answer.decision for answer in answers.values())
        print(f"run {run} ({detector.decider}): {flagged:,} of {counted(len(answers), 'subject')} flagged")
