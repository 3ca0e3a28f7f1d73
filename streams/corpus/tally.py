"""What a corpus held, and what was left out of it."""

from collections import Counter
from dataclasses import dataclass, field
from unicodedata import normalize

_NAMED = 3
_COMPARED_SUBJECTS = 200_000


@dataclass
class Tally:
    """The counts of one pass over a corpus. As a string, it is the line that ends a command's run.

    Among the `writings` that were read, `untimed` have no time, and `bad_times` came with one that could not be used.
    `skipped` counts the writings that were left out, by cause. `skipped_subjects` had no writing to read, and
    `other_files` hold none. Whoever scores the writings fills in three more: those `cut` for their length, those whose
    words are `unreadable` to the model, and the follow-ups that were `held` back.
    """

    subjects: int = 0
    writings: int = 0
    untimed: int = 0
    bad_times: int = 0
    cut: int = 0
    unreadable: int = 0
    held: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_subjects: int = 0
    other_files: list[str] = field(default_factory=list)
    lookalikes: list[str] = field(default_factory=list)
    _spellings: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def note_lookalike(self, subject: str) -> None:
        """Notes a subject that differs from an earlier one only as by a typing slip. The two are never merged."""
        if len(self._spellings) < _COMPARED_SUBJECTS:
            first = self._spellings.setdefault(normalize("NFKC", subject).casefold().rstrip("."), subject)
            if first != subject:
                self.lookalikes.append(f"{first} and {subject}")

    def __str__(self) -> str:
        line = f"Read {counted(self.subjects, 'subject')} and {counted(self.writings, 'writing')}"
        remarks = {
            "with no time": self.untimed,
            "whose wrong or unreadable time was left out": self.bad_times,
            "too long to read whole": self.cut,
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
        if self.held:
            line += f"; {counted(self.held, 'follow-up')} held back by the hourly limit"
        return f"{line}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (", ..." if len(names) > _NAMED else "")
