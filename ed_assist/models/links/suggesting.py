"""Suggests a corpus's missing links, each with a model that has not seen its document."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ed_assist.core.link import Link, LinkedDocument, LinkSuggestion, Relation
from ed_assist.models.links import SOLVER_SECONDS, graph, learning
from ed_assist.models.links.features import PairFeatures
from ed_assist.models.links.learning import Labels, Model
from ed_assist.models.links.solver import RELATIONS, OutOfTimeError
from ed_assist.runtime.progress import Progress

FOLDS = 3
#: Scikit-learn's C, as tuned for the first model on TimeBank-Dense's dev documents.
INVERSE_REGULARIZATION = 0.1
#: The limit for two neighbouring sentences. The integer program grows with its cube.
MAX_NEARBY_EVENTS = 60


@dataclass
class LinkFindings:
    """The result of a scan for links."""

    suggestions: dict[LinkedDocument, list[LinkSuggestion]] = field(default_factory=dict)
    #: The names of the documents that got only implied links, by the cause.
    crowded: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)


def suggest(
    documents: Sequence[LinkedDocument],
    compute_features: Callable[[Sequence[LinkedDocument]], list[PairFeatures]],
    progress: Progress,
    seconds: float = SOLVER_SECONDS,
) -> LinkFindings:
    """Suggests the implied links and, if some document is fully annotated, predicted ones too."""
    findings, usable = LinkFindings(), []
    for document in documents:
        implied = graph.consistent_timeline(document.links).implied(document.open_pairs)
        findings.suggestions[document] = [LinkSuggestion(link, implied=True) for link in implied]
        if _is_crowded(document):
            findings.crowded.append(document.name)
        elif document.pairs:
            usable.append(document)
    if not any(document.is_full for document in usable):
        return findings
    known = {features: learning.with_implied(features) for features in compute_features(usable)}
    to_predict = [features for features in known if features.document.open_pairs]
    for fold in range(min(FOLDS, len(to_predict))):
        held_out = to_predict[fold::FOLDS]
        part = progress.part(fold / FOLDS, (fold + 1) / FOLDS, f"Fold {fold + 1} of {FOLDS}")
        training = {x: labels for x, labels in known.items() if x not in held_out}
        if (model := _bootstrap(training, part, seconds)) is None:
            continue
        for features in held_out:
            part(1)
            try:
                suggestions = _predict(model, features, known[features], seconds)
                findings.suggestions[features.document] = suggestions
            except OutOfTimeError:
                findings.out_of_time.append(features.document.name)
    return findings


def _bootstrap(
    known: dict[PairFeatures, Labels], progress: Progress, seconds: float
) -> Model | None:
    """Algorithm 1: learns from the full documents, labels the partial ones, and learns again.

    Returns None if there is no full document.
    """
    full = [(x, labels) for x, labels in known.items() if x.document.is_full and labels]
    if not full:
        return None
    partial = [features for features in known if not features.document.is_full]
    model = learning.learn(full, [], INVERSE_REGULARIZATION)
    for number in range(learning.ROUNDS if partial else 0):
        labelled = []
        for done, features in enumerate(partial):
            progress((number + done / len(partial) / 2) / learning.ROUNDS)
            with suppress(OutOfTimeError):  # it is reported when the document is held out
                labels = learning.infer(model, features, known[features], seconds)
                labelled.append((features, labels))
        model = learning.learn(full, labelled, INVERSE_REGULARIZATION)
    return model


def _predict(
    model: Model, features: PairFeatures, known: Labels, seconds: float
) -> list[LinkSuggestion]:
    """The implied and the predicted links for a document's open pairs, with their confidence."""
    document, inferred = features.document, learning.infer(model, features, known, seconds)
    probabilities = dict(zip(document.pairs, model.probabilities(features), strict=True))
    suggestions = []
    for pair in document.open_pairs:
        if (relation := known.get(pair, inferred[pair])) is not Relation.VAGUE:
            confidence = float(probabilities[pair][RELATIONS.index(relation)])
            suggestions.append(LinkSuggestion(Link(*pair, relation), confidence, pair in known))
    return suggestions


def _is_crowded(document: LinkedDocument) -> bool:
    events = Counter(sentence for sentence, _ in document.events)
    return any(events[sentence] + events[sentence + 1] > MAX_NEARBY_EVENTS for sentence in events)
