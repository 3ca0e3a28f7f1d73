"""Splitting a long list into pages, each about as quick as the first."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet


def page_of(rows: QuerySet[Any], number: str | None, size: int) -> Page:
    """`rows` are ordered. A `number` that is out of range gives the last page, and one that is no number the first.

    A database reaches a page by stepping over all the rows before it. So this steps over keys alone, which the index
    holds, and from the nearer end of the list.
    """
    keys = rows.values_list("pk", flat=True)
    page = Paginator(keys, size).get_page(number)
    before, after = max(page.start_index() - 1, 0), page.paginator.count - page.end_index()
    if after < before:
        wanted = list(keys.reverse()[after : page.paginator.count - before])[::-1]
    else:
        wanted = list(page.object_list)
    found = rows.order_by().in_bulk(wanted)
    return Page([found[key] for key in wanted if key in found], page.number, page.paginator)
