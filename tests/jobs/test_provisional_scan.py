import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.jobs import queue
from ed_assist.jobs.early_cards import first_part
from ed_assist.models.triggers.settings import LearnFrom, Settings
from ed_assist.store import scans
from tests.corpora import write_demo

SHARD = 200
SHORT = {"min_steps": 10, "epochs": 1}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("ed_assist.encoding.features.SENTENCES_PER_SHARD", SHARD)


@pytest.fixture
def unscanned(empty_project, tmp_path):
    empty_project.import_files(write_demo(tmp_path / "demo"))
    return empty_project


def stored(project):
    with project.database.read() as connection:
        return [scan.provisional for scan in scans.finished(connection)]


def sentence_count(project):
    return sum(split.sentences for split in project.queue.status().splits.values())


def first_shards(*shards, revised=tuple(Split), **settings):
    """Each shard is a split and the number of its sentences that have a label."""
    labelled, bare = Sentence(("burned",), (Trigger(0, 1, "Fire"),)), Sentence(("calm",))
    documents = [
        Document(str(at), (labelled,) * labels + (bare,) * (SHARD - labels), Split(split))
        for at, (split, labels) in enumerate(shards)
    ]
    part = first_part(documents, Settings(**settings), revised)
    assert len(part) % SHARD == 0
    return (part[::SHARD] // SHARD).tolist()


def test_the_first_part_is_from_the_splits_to_revise_with_labels_from_elsewhere_if_need_be():
    assert first_shards(("train", 200), ("dev", 20), ("test", 200)) == [2]
    assert first_shards(("train", 20), ("train", 50), ("test", 0)) == [1, 2]
    assert first_shards(("train", 0), ("dev", 0), ("train", 0)) == [1]
    assert first_shards(("dev", 200), ("train", 200), ("test", 200), revised=[Split.TRAIN]) == [1]
    strict = {"learn_from": LearnFrom.TRAIN}
    assert first_shards(("train", 20), ("train", 50), ("dev", 200), **strict) == [1, 2]


def test_a_small_corpus_or_one_whose_labels_may_not_be_used_has_no_first_part():
    assert first_shards(("train", 200), ("dev", 200)) == []
    assert first_shards(("train", 0), ("train", 0), ("dev", 99), learn_from=LearnFrom.TRAIN) == []


@pytest.mark.on_both
def test_early_cards_can_be_judged_while_the_first_scan_runs(unscanned, small_encoder):
    early = []

    def review_meanwhile(_update):
        if not early and stored(unscanned):
            early.extend(unscanned.suggestions())
            unscanned.decide([(early[0].id, "accept")], reviewer="ann")

    summary = unscanned.scan(encoder=small_encoder, settings=SHORT, on_progress=review_meanwhile)
    whole = unscanned.suggestions()
    assert stored(unscanned) == [True, False]
    assert "dev" in {x.split for x in early}
    assert {x.doc for x in early} < {x.doc for x in [*whole, early[0]]}
    assert early[0].id not in {x.id for x in whole}
    assert unscanned.queue.status().recent.not_yet_learned == 1
    assert (summary.added, summary.dropped, summary.provisional) == (len(whole), 0, False)
    assert summary.encoded == sentence_count(unscanned)
    assert unscanned.scans.last_settings().min_steps == SHORT["min_steps"]


def test_a_cancelled_first_scan_keeps_its_early_cards_and_their_features(unscanned, small_encoder):
    def cancel(_update):
        if stored(unscanned):
            queue.cancel(unscanned.database, queue.latest(unscanned.database).id)

    with pytest.raises(EdAssistError, match="cancelled"):
        unscanned.scan(encoder=small_encoder, on_progress=cancel)
    assert unscanned.suggestions()
    assert unscanned.scan(settings=SHORT).encoded < sentence_count(unscanned)
    assert stored(unscanned) == [True, False]
