"""How a run's alerts were marked for a reviewer's queue."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from model_store.measures import auc


@dataclass(frozen=True)
class Urgency:
    urgent_at_risk: int  # at-risk subjects with an urgent alert
    urgent_controls: int
    acuity_auc: float | None  # among alerted subjects, of each one's highest acuity; None unless both kinds are there

    @classmethod
    def of(cls, alerts: Iterable[tuple[str, bool, float]], at_risk: Mapping[str, bool]) -> "Urgency | None":
        """`alerts` has each one's subject, whether it is urgent, and its acuity. None if no alert tells either."""
        urgent, acuities = set[str](), dict[str, float]()
        for subject, is_urgent, acuity in alerts:
            if subject in at_risk:
                acuities[subject] = max(acuity, acuities.get(subject, 0))
                if is_urgent:
                    urgent.add(subject)
        if not urgent and not any(acuities.values()):
            return None
        rightly, labels = sum(at_risk[subject] for subject in urgent), [at_risk[subject] for subject in acuities]
        ranking = auc(np.array(labels), np.array(list(acuities.values()))) if len(set(labels)) == 2 else None
        return cls(rightly, len(urgent) - rightly, ranking)

    def __str__(self) -> str:
        line = f"Urgent: {self.urgent_at_risk:,} at risk, {self.urgent_controls:,} controls."
        return line if self.acuity_auc is None else f"{line} Acuity ranks the alerted with AUC {self.acuity_auc:.3f}."
