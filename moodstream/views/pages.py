"""Self-contained HTML pages, in which every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moodstream.errors import CommandError
from moodstream.plain_text import printable
from moodstream.views.outputs import check_output, open_output

# Every template's title ends like this, which is how an earlier page is known.
_TITLE_END = " · moodstream</title>".encode()


def check_page_path(option: str, file: Path) -> None:
    """Raises `CommandError` unless a page may be written there. A command calls it before its work."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise CommandError(f"{option} {file} must end in .html")
    _check_replaceable(option, file)


def write_page(file: Path, template: str, **values: Any) -> None:
    """Writes a private page, in place of nothing but an earlier one. `template` is a path inside this package."""
    _check_replaceable("the page", file)
    environment = Environment(
        loader=PackageLoader("moodstream", "views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    page = environment.get_template(template).render(values)
    with open_output(file) as output:
        output.write(page.encode())


def _check_replaceable(option: str, file: Path) -> None:
    check_output(option, file, "a page that moodstream wrote", lambda start: _TITLE_END in start)
