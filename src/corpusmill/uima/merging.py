"""Two CASes that grew from the same earlier layers, as one in which those layers stand once."""

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Any

from corpusmill.uima import dkpro
from corpusmill.uima.cas import Cas, Structure, View
from corpusmill.uima.typesystem import DOCUMENT_ANNOTATION

_BASE_TYPES = frozenset({DOCUMENT_ANNOTATION, dkpro.METADATA, dkpro.SENTENCE, dkpro.TOKEN})

Twins = dict[Structure, Structure]


def merge(cas: Cas, other: Cas, origin: str) -> None:
    """Move what only `other` has into `cas`. A view with another text is kept under `origin`'s name."""
    cas.types = cas.types.merged(other.types)
    twins: Twins = {}
    for view in other.views.values():
        ours = cas.views.get(view.name)
        if ours and ours.text != view.text:
            name = origin if view.name == next(iter(other.views)) else f"{origin}.{view.name}"
            same_text = (candidate for candidate in cas.views.values() if candidate.text == view.text)
            ours = next(same_text, None) or cas.view(name)
        twins[view] = ours or cas.view(view.name)
    unmatched = _match_equal(cas, other, twins)
    _match_extended(unmatched, other, twins)

    for structure in other.structures.values():
        if structure not in twins:
            twins[structure] = cas.create(structure.type, {})
    for structure in other.structures.values():
        values = twins[structure].values
        for name, value in structure.values.items():
            if name not in values:
                values[name] = _moved(value, twins)
    for view in other.views.values():
        target = twins[view]
        assert isinstance(target, View)
        for member in view.members:
            target.add(twins[member])


def _match_equal(cas: Cas, other: Cas, twins: Twins) -> list[Structure]:
    """Pair the structures that are alike. Returns those of `cas` that found no twin."""
    waiting: defaultdict[Hashable, deque[Structure]] = defaultdict(deque)
    for structure in cas.structures.values():
        if not isinstance(structure, View):
            waiting[_likeness(structure, twins)].append(structure)
    for structure in other.structures.values():
        if structure not in twins and (alike := waiting.get(_likeness(structure, twins))):
            twins[structure] = alike.popleft()
    return [structure for alike in waiting.values() for structure in alike]


def _match_extended(unmatched: list[Structure], other: Cas, twins: Twins) -> None:
    """Pair the annotations to which a component has added features, such as a token's lemma."""
    waiting: defaultdict[Hashable, list[Structure]] = defaultdict(list)
    for structure in unmatched:
        waiting[structure.type, structure.values.get("sofa"), structure.span].append(structure)
    for structure in other.structures.values():
        is_base = structure.type in _BASE_TYPES
        if structure in twins or not (is_base or structure.span[0] < structure.span[1]):
            continue
        candidates = waiting[
            structure.type, twins.get(structure.values.get("sofa", structure)), structure.span
        ]
        theirs = _features(structure, twins, 1)
        for candidate in candidates:
            ours = _features(candidate, twins, 1)
            if is_base or ours <= theirs or theirs <= ours:
                twins[structure] = candidate
                candidates.remove(candidate)
                break


def _likeness(value: Any, twins: Twins, depth: int = 1) -> Hashable:
    """Equal for equal values, looking through `depth` references."""
    if isinstance(value, View):
        return twins.get(value, value)
    if isinstance(value, list):
        return tuple([_likeness(item, twins, depth) for item in value])
    if isinstance(value, Structure):
        # Components add features to tokens and sentences; a reference to one means its place.
        is_place = depth < 0 or (depth == 0 and value.type in _BASE_TYPES)
        return value.type, value.span if is_place else _features(value, twins, depth)
    return "NaN" if value != value else value


def _features(structure: Structure, twins: Twins, depth: int) -> frozenset[tuple[str, Hashable]]:
    return frozenset(
        (name, _likeness(value, twins, depth if _is_inline(value) else depth - 1))
        for name, value in structure.values.items()
        if value or isinstance(value, str)  # Java writes out the zeros that others leave unset.
    )


def _is_inline(value: object) -> bool:
    return isinstance(value, Structure) and not value.id


def _moved(value: Any, twins: Twins) -> Any:
    if isinstance(value, list):
        return [_moved(item, twins) for item in value]
    if _is_inline(value):
        return Structure(0, value.type, {"elements": _moved(value.values["elements"], twins)})
    return twins[value] if isinstance(value, Structure) else value
