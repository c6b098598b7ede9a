"""A corpus's missing links, each from a model that has not seen its document."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ed_assist.core.link import Link, LinkedDocument, LinkSuggestion, Relation
from ed_assist.models.links import SOLVER_SECONDS, graph, learning
from ed_assist.models.links.describing import Described
from ed_assist.models.links.learning import Labels, Model
from ed_assist.models.links.solver import RELATIONS, OutOfTimeError
from ed_assist.runtime.progress import Progress

FOLDS = 3
#: Scikit-learn's C, as TimeBank-Dense's dev documents choose it for the first model.
LOOSENESS = 0.1
#: The integer program grows with the cube of this.
MOST_NEARBY_EVENTS = 60


@dataclass
class Found:
    suggestions: dict[LinkedDocument, list[LinkSuggestion]] = field(default_factory=dict)
    #: Documents that got only the links that are implied.
    crowded: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)


def suggest(
    documents: Sequence[LinkedDocument],
    describe: Callable[[Sequence[LinkedDocument]], list[Described]],
    progress: Progress,
    seconds: float = SOLVER_SECONDS,
) -> Found:
    found, usable = Found(), []
    for own in documents:
        implied = graph.sound(own.links).implied(own.open_pairs)
        found.suggestions[own] = [LinkSuggestion(link, implied=True) for link in implied]
        if _is_crowded(own):
            found.crowded.append(own.name)
        elif own.pairs:
            usable.append(own)
    if not any(each.is_full for each in usable):
        return found
    known = {each: learning.with_implied(each) for each in describe(usable)}
    waiting = [each for each in known if each.document.open_pairs]
    for fold in range(min(FOLDS, len(waiting))):
        held_out = waiting[fold::FOLDS]
        stretch = progress.part(fold / FOLDS, (fold + 1) / FOLDS, f"Fold {fold + 1} of {FOLDS}")
        rest = {each: labels for each, labels in known.items() if each not in held_out}
        if (model := _bootstrapped(rest, stretch, seconds)) is None:
            continue
        for each in held_out:
            stretch(1)
            try:
                found.suggestions[each.document] = _of(model, each, known[each], seconds)
            except OutOfTimeError:
                found.out_of_time.append(each.document.name)
    return found


def _bootstrapped(
    known: dict[Described, Labels], progress: Progress, seconds: float
) -> Model | None:
    full = [(each, labels) for each, labels in known.items() if each.document.is_full and labels]
    if not full:
        return None
    partial = [each for each in known if not each.document.is_full]
    model = learning.learn(full, [], LOOSENESS)
    for number in range(learning.ROUNDS if partial else 0):
        labelled = []
        for at, each in enumerate(partial):
            progress((number + at / len(partial) / 2) / learning.ROUNDS)
            with suppress(OutOfTimeError):  # it is named when its own turn comes
                labelled.append((each, learning.infer(model, each, known[each], seconds)))
        model = learning.learn(full, labelled, LOOSENESS)
    return model


def _of(model: Model, described: Described, known: Labels, seconds: float) -> list[LinkSuggestion]:
    document, inferred = described.document, learning.infer(model, described, known, seconds)
    chances = dict(zip(document.pairs, model.chances(described), strict=True))
    chosen = ((pair, known.get(pair, inferred[pair])) for pair in document.open_pairs)
    return [
        LinkSuggestion(Link(*pair, x), float(chances[pair][RELATIONS.index(x)]), pair in known)
        for pair, x in chosen
        if x is not Relation.VAGUE
    ]


def _is_crowded(document: LinkedDocument) -> bool:
    counts = Counter(sentence for sentence, _ in document.events)
    return any(counts[at] + counts[at + 1] > MOST_NEARBY_EVENTS for at in counts)
