"""How often a model was right at each threshold, going by what people decided."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from corpusmill.enrichment.choosing import Candidate, Decision, as_list
from corpusmill.enrichment.rules import folded

THRESHOLDS = tuple(step / 20 for step in range(20))

Verdict = tuple[float, bool]
"""A suggestion's confidence, and whether it was right."""


def verdicts(listed: Sequence[Candidate], decision: Decision, *, many: bool) -> Iterator[tuple[str, Verdict]]:
    """Each suggestion that the decision speaks of, by model. For one value, only a model's best counts."""
    right = {folded(value) for value in as_list(decision.value)}
    rejected = {folded(label) for label in decision.rejected}
    by_model: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in listed:
        by_model[candidate.model].append(candidate)
    for model, own in by_model.items():
        for candidate in own if many else own[:1]:
            if decision.origin or folded(candidate.label) in rejected:
                yield model, (candidate.confidence, folded(candidate.label) in right)


def curve(judged: Sequence[Verdict]) -> list[dict[str, Any]]:
    rows = []
    for threshold in THRESHOLDS:
        passing = [right for confidence, right in judged if confidence > threshold]
        share = sum(passing) / len(passing) if passing else None
        rows.append(
            {"threshold": threshold, "judged": len(passing), "right": sum(passing), "precision": share}
        )
    return rows
