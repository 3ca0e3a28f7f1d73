"""What a corpus held, and what was left out of it."""

from collections import Counter
from dataclasses import dataclass, field
from unicodedata import normalize

_NAMED = 3
_COMPARED_SUBJECTS = 200_000


@dataclass
class Tally:
    """The counts of one pass over a corpus. As a string, it is the line that ends a command's run.

    Among the `writings` that were read, `untimed` have no time, and `bad_times` of those came with one that could not
    be used. Whoever scores the writings counts the `cut` ones, which were too long to read whole, and the `unreadable`
    ones, whose words the model cannot read. `skipped` counts the writings that were left out, by cause.
    `skipped_subjects` had no writing to read, and `other_files` hold none.
    """

    subjects: int = 0
    writings: int = 0
    untimed: int = 0
    bad_times: int = 0
    cut: int = 0
    unreadable: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_subjects: int = 0
    other_files: list[str] = field(default_factory=list)
    lookalikes: list[str] = field(default_factory=list)
    _spellings: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def compare(self, subject: str) -> None:
        """Ids are never merged, since two people can differ by a capital. A likely typing slip is named."""
        if len(self._spellings) < _COMPARED_SUBJECTS:
            first = self._spellings.setdefault(normalize("NFKC", subject).casefold().rstrip("."), subject)
            if first != subject:
                self.lookalikes.append(f"{first} and {subject}")

    def __str__(self) -> str:
        line = f"Read {counted(self.subjects, 'subject')} and {counted(self.writings, 'writing')}"
        remarks = {
            "with no time": self.untimed - self.bad_times,
            "whose time is wrong or unreadable, taken as having none": self.bad_times,
            "too long to read whole, read from both ends": self.cut,
            "whose words the model cannot read": self.unreadable,
        }
        if any(remarks.values()):
            line += f" ({'; '.join(f'{count:,} {remark}' for remark, count in remarks.items() if count)})"
        line += f"; skipped {counted(self.skipped_subjects, 'subject')} and {counted(self.skipped.total(), 'writing')}"
        if self.skipped:
            line += f" ({', '.join(f'{count:,} {cause}' for cause, count in self.skipped.most_common())})"
        if self.other_files:
            line += f"; ignored {counted(len(self.other_files), 'other file')} ({some(self.other_files)})"
        if self.lookalikes:
            line += f"; took ids that look alike as different subjects ({some(self.lookalikes)})"
        return f"{line}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
