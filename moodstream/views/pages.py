"""Self-contained HTML pages, in which every value is escaped."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moodstream.errors import CommandError
from moodstream.views.terminal import printable


def check_page_path(option: str, file: Path) -> None:
    """So that a slip in the option cannot overwrite a corpus or its labels, or waste a long run."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise CommandError(f"{option} {file} must end in .html")
    if not file.parent.is_dir():
        raise CommandError(f"{option} {file}: there is no folder {file.parent}")


def write_page(file: Path, template: str, **values: Any) -> None:
    """`template` is a path inside this package. A page is health data, so a new file is its owner's alone."""
    environment = Environment(
        loader=PackageLoader("moodstream", "views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    page = environment.get_template(template).render(values)
    with open(file, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(page)
