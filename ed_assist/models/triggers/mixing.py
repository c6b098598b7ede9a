"""A scan that also serves the event types with few labels, or none.

Such a type's chances are a mixture. The trained model's share grows with the labels that it has had
to learn from, and the rest goes to `few_labels.py`, which starts from the type's description.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ed_assist.core.corpus import Document, Sentence
from ed_assist.errors import ScanError
from ed_assist.models.triggers import few_labels
from ed_assist.models.triggers.data import Examples, Partition
from ed_assist.models.triggers.descriptions import TypeDescription
from ed_assist.models.triggers.finder import (
    MIN_CHANCE,
    Findings,
    Suggested,
    find_from,
    find_misses,
    without_overlaps,
)
from ed_assist.models.triggers.own_model import OwnModel
from ed_assist.models.triggers.sampling import Candidates
from ed_assist.models.triggers.settings import ENOUGH_IN_ALL, ENOUGH_OF_TYPE, Settings
from ed_assist.runtime.devices import out_of_memory_as_scan_error
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.threads import without_blas_threads
from ed_assist.runtime.workers import LOCAL, Workers

#: An accepted trigger counts for this much of a label that the corpus came with. It lies among uses
#: of its type that nobody has labelled, which the model takes for no events.
ACCEPTED_WEIGHT = 0.1


@out_of_memory_as_scan_error()
@without_blas_threads()
def find_all_types(
    documents: Sequence[Document],
    types: Sequence[TypeDescription],
    settings: Settings,
    cache: Path,
    progress: Progress,
    workers: Workers = LOCAL,
    beside: Sequence[OwnModel] = (),
) -> Findings:
    """As `find_misses` with a warm start, but with suggestions for each of these types."""
    if not types and not beside:
        raise ScanError(
            "The project has no event types, so there is nothing to look for. Add some, each with "
            "a guideline, on the Event types page or with ed-assist import-types. Or scan with a "
            "saved detector, or with a model of your own."
        )
    partition = Partition(documents, settings)
    can_train = partition.can_train_on(partition.learnable)
    if not can_train and partition.can_train_on(partition.nonempty):
        partition.require_labels()  # the labels are there, and only `learn_from` hides them
    names = [x.name for x in types]
    shares = model_shares(partition, names) if can_train else dict.fromkeys(names, 0.0)
    is_trained = any(shares.values())
    known_to_others = {name for model in beside for name in model.types}
    shares = {x: share for x, share in shares.items() if share < 1 and x not in known_to_others}

    until = (0.97 if shares else 1) if is_trained else 0
    if is_trained:
        guidelines, training = {x.name: x.guideline for x in types}, progress.part(0, until)
        findings = find_misses(
            documents,
            settings,
            cache,
            training,
            guidelines,
            warm=True,
            workers=workers,
            beside=beside,
        )
    elif beside:
        findings = find_from(beside, documents, settings)
    else:
        no_words = Examples(partition.sentences, ()), Candidates.concatenate([])
        findings = Findings([], [], *no_words, detector=None, predictions=[], encoded=0)
    findings = replace(findings, model_shares=shares, trained=is_trained)
    if not shares:
        return findings
    scarce = [x for x in types if x.name in shares]
    described, encoded = few_labels.suggest(
        partition, scarce, settings, cache, progress.part(until, 1), workers
    )
    return replace(
        findings,
        suggestions=mixed(findings.suggestions, described, shares, partition.sentences),
        encoded=max(findings.encoded, encoded),
    )


def model_shares(partition: Partition, types: Sequence[str]) -> dict[str, float]:
    """For each type, the trained model's share in its chances, from 0 to 1."""
    annotated = [x for x in partition.sentences_at(partition.learnable) if x.annotated]
    labels = Counter(label.type for x in annotated for label in x.triggers)
    accepted = Counter(label.type for x in annotated for label in x.accepted)
    of_corpus = min(1, labels.total() / ENOUGH_IN_ALL) ** 2
    weighted = {x: labels[x] - (1 - ACCEPTED_WEIGHT) * accepted[x] for x in types}
    return {x: of_corpus * min(1, weighted[x] / ENOUGH_OF_TYPE) for x in types}


def mixed(
    by_model: Sequence[Suggested],
    described: Sequence[Suggested],
    shares: Mapping[str, float],
    sentences: Sequence[Sentence],
) -> list[Suggested]:
    """One queue, best first. A suggestion that both make has the evidence of the larger part."""
    parts = defaultdict(list)
    for x in described:
        parts[x.sentence, x.trigger.key].append((1 - shares[x.trigger.type], x))
    queue: list[Suggested] = []
    changed = []
    for x in by_model:
        if (share := shares.get(x.trigger.type, 1)) == 1:
            queue.append(x)
        elif share:
            parts[x.sentence, x.trigger.key].append((share, x))
    for pairs in parts.values():
        _, main = max(pairs, key=lambda pair: pair[0] * pair[1].evidence.score)
        score = sum(share * x.evidence.score for share, x in pairs)
        confidence = sum(share * x.evidence.confidence for share, x in pairs)
        signals = main.evidence.signals
        if signals and signals.few_labels:
            signals = signals._replace(few_labels=round(1 - shares[main.trigger.type], 2))
        evidence = replace(main.evidence, score=score, confidence=confidence, signals=signals)
        if score >= MIN_CHANCE:
            changed.append(replace(main, evidence=evidence))
    changed.sort(key=lambda x: -x.evidence.score)
    ranked = ((at, (x.sentence, x.trigger)) for at, x in enumerate(changed))
    queue += [replace(changed[at], trigger=x) for at, _, x in without_overlaps(ranked, sentences)]
    return sorted(queue, key=lambda x: -x.evidence.score)
