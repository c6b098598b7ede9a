"""Scans of types with few labels or none, with the real encoder."""

import numpy as np
import pytest

from ed_assist import EdAssistError, Project
from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.core.evidence import Evidence, Signals
from ed_assist.models.triggers.data import Partition
from ed_assist.models.triggers.descriptions import TypeDescription
from ed_assist.models.triggers.few_labels import suggest
from ed_assist.models.triggers.finder import Suggested
from ed_assist.models.triggers.mixing import mixed, model_shares
from ed_assist.models.triggers.settings import Settings
from ed_assist.review import order
from ed_assist.runtime.progress import Progress

TEXT = [
    "Police arrested two men at the station .",
    "A third man was detained at the border .",
    "Officers arrested the driver on Friday .",
    "The suspect was taken into custody at dawn .",
    "Her father died in the hospital .",
    "Three sailors drowned in the storm .",
    "The couple married in a small church .",
    "The taxpayers of the town like their new-look library .",
]
GUIDELINES = {"Arrest": "The police arrest someone.", "Die": "A person dies or is killed."}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def chances(cache, description, labels=None):
    """The chance of each suggested text. `labels` has some sentences' triggers, by index."""
    sentences = [
        Sentence(tuple(text.split()), (labels or {}).get(at, ()), annotated=False)
        for at, text in enumerate(TEXT)
    ]
    partition = Partition([Document("d", tuple(sentences))], Settings())
    suggested, _ = suggest(partition, [description], Settings(), cache, Progress())
    queue = mixed([], suggested, {description.name: 0}, sentences)
    return {
        sentences[x.sentence].text(x.trigger.start, x.trigger.end): x.evidence.score
        for x in reversed(queue)
    }


def test_a_types_own_name_is_suggested_although_it_reads_like_no_event(cache):
    found = chances(cache, TypeDescription("Culture.Library", "Someone borrows a book."))
    assert found["library"] > 0.2


def test_a_queue_starts_from_guidelines_and_learns_from_verdicts(tmp_path):
    (tmp_path / "news.txt").write_text("\n\n".join(TEXT), encoding="utf-8")
    project = Project(tmp_path / "project", create=True)
    project.import_files(tmp_path / "news.txt")
    with pytest.raises(EdAssistError, match=r"no event types.*Event types page"):
        project.scan()
    for name, guideline in (GUIDELINES | {"7": ""}).items():
        project.set_event_type(name, guideline)

    summary = project.scan()
    assert summary.described == ("7", "Arrest", "Die")
    assert not summary.trained
    assert "No word was found for 7." in summary.warnings[0]
    queue = project.suggestions()
    first_two = {(x.text, x.type, x.votes) for x in queue[:2]}
    assert first_two == {("arrested", "Arrest", 0), ("died", "Die", 0)}
    assert [x.score for x in queue] == sorted((x.score for x in queue), reverse=True)
    assert max(x.accept_probability for x in queue) < 0.8
    assert not {"Police", "taxpayers"} & {x.text for x in queue if x.accept_probability > 0.05}

    rejected, other = (x for x in queue if x.text == "arrested")
    project.decide([(rejected.id, "reject")], reviewer="ada")
    with project.database.read() as connection:
        assert order.judged_cards(connection)["in_scores"].tolist() == [False]
    assert project.scan().encoded == 0
    with project.database.read() as connection:
        assert order.judged_cards(connection)["in_scores"].tolist() == [True]
    after = {x.id: x.accept_probability for x in project.suggestions()}
    assert rejected.id not in after
    assert after[other.id] < other.accept_probability - 0.1
    methods = project.study.report()["methods"]
    assert "which had no labels" in methods
    assert "so the annotation is partial" in methods


def test_seed_words_bring_their_phrases_and_longer_forms(cache):
    plain = chances(cache, TypeDescription("T1"))
    seeded = chances(
        cache, TypeDescription("T1", seed_words=["Taken into custody", "drown*", "new-look"])
    )
    assert seeded["taken into custody"] > 0.2
    assert min(seeded["drowned"], seeded["new-look"]) > 0.2
    assert max(plain.values(), default=0) < 0.2


def test_a_label_finds_words_like_it_when_the_name_says_nothing(cache):
    found = chances(cache, TypeDescription("T1"), {0: (Trigger(1, 2, "T1"),)})
    assert sorted(found, key=found.get, reverse=True)[:2] == ["arrested", "detained"]
    assert found.get("taxpayers", 0) < 0.05


def test_the_models_share_grows_with_labels_in_annotated_text():
    def shares(**counts):
        def sentence(name):
            label = Trigger(0, 1, name)
            accepted = (label,) * (name == "accepted")
            return Sentence(("a",), (label,), annotated=name != "unread", accepted=accepted)

        sentences = tuple(sentence(name) for name, count in counts.items() for _ in range(count))
        return model_shares(Partition([Document("d", sentences)], Settings()), [*counts])

    assert shares(common=20)["common"] == pytest.approx(0.01)
    assert shares(common=200, rare=4, new=0, accepted=20, unread=50) == pytest.approx(
        {"common": 1, "rare": 0.4, "new": 0, "accepted": 0.2, "unread": 0}
    )


def test_chances_are_mixed_by_share_and_other_types_are_left_alone():
    def suggested(start, name, score, why):
        evidence = Evidence(score, None, score, why, signals=Signals())
        return Suggested(0, Trigger(start, start + 1, name), evidence)

    common = suggested(0, "common", 0.3, "model")
    by_model = [common, suggested(1, "rare", 0.9, "model"), suggested(2, "new", 0.95, "model")]
    described = [suggested(1, "rare", 0.5, "guideline"), suggested(3, "rare", 0.2, "guideline")]
    queue = mixed(by_model, described, {"rare": 0.25, "new": 0}, [Sentence(("a",) * 4)])
    assert [(x.trigger.start, x.evidence.why) for x in queue] == [
        (1, "guideline"),
        (0, "model"),
        (3, "guideline"),
    ]
    assert np.allclose([x.evidence.score for x in queue], [0.6, 0.3, 0.15])
    assert queue[1] is common
