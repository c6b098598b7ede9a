from uuid import uuid4

import pytest

from ed_assist.core.corpus import Split, Trigger, sentences_of
from ed_assist.jobs.labelled import documents_of
from ed_assist.review.labels import all_sentences
from ed_assist.store import review_queue
from ed_assist.study import audit, report
from tests.formats.samples import write
from tests.studies import entry, on, open_round, real_cards, send

pytestmark = pytest.mark.on_both


def dealt(project, reader, audit_id=1, showing=None):
    with project.database.write() as connection:
        return [x.sentence_id for x in audit.next_batch(connection, audit_id, reader, showing)[0]]


def mark(sentence_id, decision="read", **fields):
    return {"uid": uuid4().hex, "decision": decision, "sentence_id": sentence_id, **fields}


def find_in(project, sentence_id):
    """The entry of a reader who takes the sentence's last unlabelled token for a trigger."""
    [sentence] = (x.sentence for x in all_sentences(project.database) if x.id == sentence_id)
    labelled = {at for x in sentence.triggers for at in range(x.start, x.end)}
    last = max(set(range(len(sentence.tokens))) - labelled)
    return entry(on(sentence_id, Trigger(last, last + 1, "Attack")), "accept", purpose="audit")


def test_a_flag_is_reported_and_the_label_stays(project, tmp_path):
    before = project.export(tmp_path / "before", split="train")[0].read_bytes()
    stored = next(each for each in all_sentences(project.database) if each.sentence.triggers)
    label = on(stored.id, stored.sentence.triggers[0])
    assert not send(project, "Ann", first := entry(label, "flag", comment="A metaphor."))
    [flag] = report.build(project.database)["flags"]
    assert (flag["type"], flag["comment"]) == (label.trigger.type, "A metaphor.")
    assert project.export(tmp_path / "after", split="train")[0].read_bytes() == before
    assert not send(project, "Ann", entry(label, "undo", undoes=first["uid"]))
    assert report.build(project.database)["flags"] == []
    no_label = on(stored.id, Trigger(0, len(stored.sentence.tokens), label.trigger.type))
    assert "no such label" in send(project, "Ann", entry(no_label, "flag"))[0]


def test_unlabelled_text_is_learned_from_once_it_has_been_read(empty_project, tmp_path):
    def annotated():
        database = empty_project.database
        documents = documents_of(database, list(all_sentences(database)), [])
        return [each.annotated for each in sentences_of(documents)]

    empty_project.import_files(write(tmp_path / "in", {"a.txt": b"One went. Two came."}))
    send(empty_project, "Ann", mark(2))
    assert annotated() == [False, True]
    send(empty_project, "Ann", mark(2, "unread"))
    assert annotated() == [False, False]


def test_an_audit_counts_the_finds_in_the_sentences_that_were_read(project):
    project.decide([(each.id, "accept") for each in project.suggestions("dev", 3)], reviewer="Ann")
    audit.draw(project.database, [Split.DEV], 20)
    own, others = dealt(project, "Ann"), dealt(project, "Bo")
    assert len({*own, *others}) == 16
    added = [find_in(project, each) for each in (own[0], own[1], others[0])]
    assert not send(project, "Ann", *added, *(mark(each, audit=1) for each in own))
    assert not set(dealt(project, "Ann")) & {*own, *others}

    [found] = report.build(project.database)["audits"]
    assert (found["population"], found["drawn"], found["read"], found["found"]) == (93, 20, 8, 2)
    assert found["remaining"] == 2 / 8 * 85
    assert found["recall"] == pytest.approx(3 / (3 + 2 + 2 / 8 * 85))


def test_an_audits_sentence_stays_with_the_reader_who_has_it_on_screen(project):
    audit.draw(project.database, [Split.DEV], 40)
    first, *_ = dealt(project, "Ann")
    others = dealt(project, "Bo")
    send(project, "Ann", mark(first, audit=1))
    ahead = dealt(project, "Ann")
    send(project, "Ann", mark(first, "unread", audit=1))
    assert dealt(project, "Bo") == others
    assert first not in dealt(project, "Cy")
    assert dealt(project, "Ann") == [first, *ahead]

    with project.database.write() as connection:  # both look at another page for a moment
        for reader in ("Ann", "Bo"):
            review_queue.reserve(connection, reader, [])
    assert others[0] in dealt(project, "Bo", showing=(others[0], 0))


def test_a_reader_who_goes_on_with_an_abandoned_audit_keeps_her_finds(project):
    audit.draw(project.database, [Split.DEV], 5)
    first, *_ = dealt(project, "Ann")
    audit.draw(project.database, [Split.TEST], 5)
    assert not send(project, "Ann", find_in(project, first), mark(first, audit=1))
    figures = project.study.report()
    assert [(x["read"], x["found"]) for x in figures["audits"]] == [(1, 1), (0, 0)]
    assert "It found 1 missed trigger, from which we estimate" in figures["methods"]


def test_an_audit_that_is_drawn_during_a_round_counts_the_rounds_finds_as_the_reviews(project):
    round_id = open_round(project, cards=3)
    early, late, disputed = real_cards(project, round_id)
    send(project, "Ann", entry(early, "accept", round_id))
    size = len(project.audits.population([Split.DEV, Split.TEST]).labels)
    audit.draw(project.database, [Split.DEV, Split.TEST], size)
    send(project, "Ann", *(entry(x, "accept", round_id) for x in (late, disputed)))
    send(project, "Bo", *(entry(x, "accept", round_id) for x in (early, late)))
    finds = entry(early, "accept", purpose="audit"), find_in(project, early.sentence_id)
    assert not send(project, "Cy", *finds, mark(early.sentence_id, audit=1))
    project.rounds.close(round_id)
    send(project, "Jo", entry(disputed, "accept", purpose="adjudication"), may_settle=True)
    [figures] = project.study.report()["audits"]
    assert (figures["found"], figures["recall"]) == (1, pytest.approx(3 / (3 + size)))
