"""What scripts, `status` and the list of verdicts do with links and labels."""

import csv
import io
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from ed_assist import EdAssistError
from ed_assist.cli import app
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence, LinkEvidence
from ed_assist.core.kinds import CORRECTIONS, KINDS, LINKS
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.review import cards
from ed_assist.review.labels import all_sentences
from ed_assist.review.status import LabelCounts, LinkCounts
from ed_assist.store import suggestions
from ed_assist.study import releases
from ed_assist.transfer import interchange
from tests.corpora import json_lines
from tests.stories import VERBS, story
from tests.studies import correction, entry, on, open_round, real_cards, send, undo_of

ARRIVED, ATE, SPOKE, SLEPT = ((0, token) for token in (3, 6, 9, 12))
FELL = 1, 1
BEFORE, AFTER = Relation.BEFORE, Relation.AFTER


def event(place, type="OCCURRENCE"):
    return Trigger(place[1], place[1] + 1, type)


@pytest.fixture
def linked(empty_project, tmp_path):
    """One document, in which "arrived" is before "ate", and that before "spoke"."""
    text = story("a", VERBS[:4], [(1, 2, "BEFORE"), (2, 3, "BEFORE")])
    (tmp_path / "a.tml").write_text(text, "utf-8")
    empty_project.import_files(tmp_path / "a.tml", split="dev")
    empty_project.set_event_type("STATE")
    return empty_project


def suggest(project, *links):
    """Stores a scan's (first, second, relation, confidence). Returns the ids, best first."""
    rows = [(1, Link(*link), LinkEvidence(confidence)) for *link, confidence in links]
    with project.database.write() as connection:
        suggestions.replace_current(connection, LINKS, rows)
    return [x.id for x in project.suggestions(kind="link")]


def on_link(first, second, relation, decision="accept", **fields):
    chosen = {"shown": LinkSuggestion(Link(first, second, BEFORE)), "accepted": relation}
    return entry(on(1, event(first)), decision, on_link=chosen, **fields)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.on_both
def test_a_script_lists_links_best_first_and_decides_them(linked):
    assert linked.suggestions(kind="link") == []
    ids = suggest(
        linked, (ARRIVED, SPOKE, BEFORE, 0.6), (ATE, SLEPT, AFTER, 0.5), (SPOKE, SLEPT, AFTER, 0.9)
    )
    printed = run("suggestions", linked.folder, "--kind", "link", "--limit", 2).stdout
    implied, predicted = map(json.loads, printed.splitlines())
    assert predicted == {
        "id": ids[1],
        "split": "dev",
        "doc": "a",
        "first": {"sentence": 0, "start": 9, "text": "spoke"},
        "relation": "after",
        "second": {"sentence": 0, "start": 12, "text": "slept"},
        "confidence": 0.9,
        "implied_by": [],
    }
    assert [x["second"]["text"] for x in implied["implied_by"]] == ["ate", "spoke"]
    assert linked.suggestions("test", kind="link") == linked.suggestions() == []
    linked.decide([(ids[1], "accept"), (ids[0], "reject")], reviewer="Ann")
    assert [x.id for x in linked.suggestions(kind="link")] == ids[2:]
    assert linked.status()["dev"].links == LinkCounts(suggestions=1, accepted=1, rejected=1)


@pytest.mark.parametrize("relation", [AFTER, Relation.SIMULTANEOUS])
def test_a_link_that_contradicts_an_earlier_line_is_refused_with_its_line(
    linked, tmp_path, relation
):
    ids = suggest(linked, (SPOKE, SLEPT, BEFORE, 0.9), (ATE, SLEPT, relation, 0.5))
    lines = [{"id": x, "verdict": "accept"} for x in ids]
    (file := tmp_path / "v.jsonl").write_bytes(json_lines(*lines))
    refusal = str(run("decide", linked.folder, file, "--as", "Ann").exception)
    assert f"because of {file}, line 2" in refusal
    assert f"It clashes with {file}, line 1 (suggestion {ids[0]})." in refusal
    assert f'"ate" {relation} "slept" contradicts "ate" before "spoke" and "spoke" bef' in refusal
    assert linked.status()["dev"].links == LinkCounts(suggestions=2)


def test_a_script_can_accept_a_link_with_another_relation(linked):
    [link] = suggest(linked, (SPOKE, SLEPT, AFTER, 0.9))
    with pytest.raises(EdAssistError, match="Use reject"):
        linked.decide([(link, "not_event")], reviewer="Ann")
    linked.decide([{"id": link, "verdict": "accept", "relation": "before"}], reviewer="Ann")
    assert [x.verdict.accepted.relation for x in linked.queue.history([LINKS])] == [BEFORE]
    linked.decide([(link, "undo")], reviewer="Ann")
    assert linked.status()["dev"].links == LinkCounts(suggestions=1)


def test_a_link_must_fit_its_reviewers_own_links_unless_they_are_taken_back(linked):
    first, second = suggest(linked, (SPOKE, SLEPT, BEFORE, 0.9), (ATE, SLEPT, AFTER, 0.5))
    linked.decide([(first, "accept")], reviewer="Ann")
    assert linked.suggestions(kind="link") == [], "the other relation is implied now"
    linked.decide([(first, "reject")], reviewer="Bo")
    with pytest.raises(EdAssistError, match="contradicts"):
        linked.decide([(second, "accept")], reviewer="Ann")
    linked.decide([(second, "accept"), (first, "reject")], reviewer="Ann")
    assert linked.status()["dev"].links == LinkCounts(accepted=1, rejected=1)


def test_a_link_to_an_event_that_is_gone_is_refused(linked):
    assert not send(linked, "Ann", fell := entry(on(2, event(FELL)), "accept"))
    [link] = suggest(linked, (SLEPT, FELL, BEFORE, 0.9))
    assert not send(linked, "Ann", undo_of(fell))
    with pytest.raises(EdAssistError, match="no longer labelled"):
        linked.decide([(link, "accept")], reviewer="Ann")


def test_links_count_nowhere_while_one_of_their_events_is_removed(linked):
    links = [(x, SLEPT, BEFORE, 0.9) for x in (ARRIVED, ATE, SPOKE)]
    accepted, disputed, _ = suggest(linked, *links)
    linked.decide([(accepted, "accept"), (disputed, "accept")], reviewer="Ann")
    linked.decide([(disputed, "reject")], reviewer="Bo")

    def counts():
        on_links = linked.status()[Split.DEV].links
        listed = len(linked.queue.history([LINKS]))
        waiting = linked.study.cases()["link"], linked.study.report()["links"]["unsettled"]
        return on_links, listed, waiting

    before = LinkCounts(1, 1, 0, 1), 3, (1, 1)
    assert counts() == before
    assert not send(linked, "Ann", removal := correction(1, event(SLEPT), None))
    assert counts() == (LinkCounts(0, 0, 0, 0), 0, (0, 0))
    assert not send(linked, "Ann", undo_of(removal))
    assert not send(linked, "Ann", correction(1, event(SLEPT), Trigger(11, 13, "STATE")))
    assert counts() == before

    release = linked.releases.create("v1")
    assert releases.summary(release).endswith("links added: 1")
    assert releases.cautions(release) == ["Unsettled links, left out of v1: 1."]


def test_a_releases_methods_say_what_its_format_could_not_hold(linked):
    assert "lack" not in linked.releases.create("v1").report["methods"]
    assert not send(linked, "Ann", entry(on(1, event(ATE, "STATE")), "accept"))
    assert "files lack 1 of the changes" in linked.releases.create("v2").report["methods"]


def test_a_corrected_label_is_no_example_of_its_old_type(linked):
    def examples():
        with linked.database.read() as connection:
            return {text for guide in cards.guides(connection) for _, text, _ in guide.examples}

    text = min(examples())
    [stored, *_] = all_sentences(linked.database)
    [label] = (x for x in stored.sentence.triggers if stored.sentence.tokens[x.start] == text)
    assert not send(linked, "Ann", correction(1, label, Trigger(label.start, label.end, "STATE")))
    assert text not in examples()


def test_a_script_cannot_overturn_a_ruling_but_its_author_can_change_it(linked):
    [link] = suggest(linked, (SPOKE, SLEPT, BEFORE, 0.9))
    ruling = on_link(SPOKE, SLEPT, BEFORE, purpose="adjudication")
    assert not send(linked, "Jo", ruling, may_settle=True)
    with pytest.raises(EdAssistError, match="Jo has ruled otherwise"):
        linked.decide([(link, "reject")], reviewer="Ann")
    linked.decide([(link, "accept")], reviewer="Ann")
    linked.decide([(link, "reject")], reviewer="Jo")
    assert linked.status()["dev"].links == LinkCounts(rejected=1)


def test_a_script_cannot_decide_a_card_of_an_open_round(project):
    listed = {x.id for x in project.suggestions()}
    round_id = open_round(project, cards=2)
    in_round = sorted(listed - {x.id for x in project.suggestions()})
    assert len(in_round) >= len(real_cards(project, round_id))
    with pytest.raises(EdAssistError, match=rf'round "First".* refused: .*{in_round[-1]}\.'):
        project.decide([(x, "accept") for x in in_round], reviewer="Cy")
    project.rounds.close(round_id)
    project.decide([(in_round[0], "accept")], reviewer="Cy")


@pytest.fixture
def judged(linked):
    """Each kind of verdict on a label, and a disputed link to a trigger that was added."""
    ate, wider = event(ATE), Trigger(8, 10, "OCCURRENCE")
    on_labels = [
        correction(1, ate, event(ATE, "STATE")),
        correction(1, event(SPOKE), wider),
        correction(1, event(ARRIVED), None),
        correction(1, event(SLEPT), ate.shifted(7), "reject", comment="Fine."),
    ]
    fell = entry(on(2, Trigger(0, 2, "STATE")), "accept")
    assert not send(linked, "Ann", *on_labels, fell, on_link(ATE, (1, 0), BEFORE))
    assert not send(linked, "Bo", on_link(ATE, (1, 0), None, "reject"))
    return linked


@pytest.mark.on_both
def test_status_counts_labels_and_links_apart_from_misses(judged):
    with judged.database.write() as connection:
        doubts = [(1, Correction(event(x), None), LabelEvidence(0.5, 0.5)) for x in (ATE, SLEPT)]
        suggestions.replace_current(connection, CORRECTIONS, doubts)
    dev = judged.status()["dev"]
    assert dev.labels == LabelCounts(suggestions=0, retyped=1, moved=1, removed=1, kept=1)
    assert (dev.triggers, dev.accepted, dev.rejected, dev.unsettled) == (4, 1, 0, 0)
    assert not send(judged, "Bo", correction(1, event(SLEPT), None, "unsure"))
    assert judged.queue.status().unsettled == 2
    printed = json.loads(run("status", judged.folder, "--json").stdout)["splits"]["dev"]
    assert list(printed)[-3:] == ["left", "labels", "links"]
    assert (printed["labels"]["unsettled"], printed["links"]["unsettled"]) == (1, 1)


def test_status_prints_a_table_for_labels_only_once_one_is_judged(linked):
    with linked.database.write() as connection:
        doubts = [(1, Correction(event(x), None), LabelEvidence(0.5, 0.5)) for x in (ATE, SLEPT)]
        suggestions.replace_current(connection, CORRECTIONS, doubts)
    before = run("status", linked.folder).stdout.splitlines()
    assert (len(before), before[0].split()[-1]) == (2, "left")
    linked.decide([(linked.suggestions(kind="label")[0].id, "accept")], reviewer="Ann")
    after = run("status", linked.folder).stdout.splitlines()
    assert (after[:2], after[-1].split()) == (before, ["dev", "1", "0", "0", "1", "0", "0"])


def test_verdicts_of_all_kinds_are_listed_in_words(judged):
    entries = judged.queue.history(KINDS.values())
    assert [(x.answer, x.text, x.type, x.disputed) for x in reversed(entries)] == [
        ("retyped", "ate", "OCCURRENCE → STATE", False),
        ("moved", "spoke → then spoke", "OCCURRENCE", False),
        ("removed", "arrived", "OCCURRENCE", False),
        ("kept", "slept", "OCCURRENCE", False),
        ("accepted", "Rain fell", "STATE", False),
        ("accepted", "ate … Rain fell", "before", True),
        ("no clear order", "ate … Rain fell", "before", True),
    ]
    assert entries[0].excerpt.endswith("then [ate] , then spoke , then slept . [Rain fell] .")
    assert [x.answer for x in entries if x.is_related_to(entries[-1])] == ["retyped"]
    assert [x.answer for x in entries if x.mentions("FINE")] == ["kept"]
    assert not replace(entries[0], answer="removed").mentions("moved")
    assert replace(entries[0], answer="moved").mentions("moved")


def test_the_log_has_a_row_for_each_verdict_on_a_label(judged):
    assert not send(judged, "Bo", entry(on(1, event(SLEPT)), "flag"))
    log = interchange.verdict_log(judged.database, list(Split)).to_csv()
    fields = "verdict", "text", "accepted_text", "accepted_type"
    rows = [tuple(row[x] for x in fields) for row in csv.DictReader(io.StringIO(log))]
    assert [row for row in rows if row[0] not in ("accept", "reject")] == [
        ("correct", "ate", "ate", "STATE"),
        ("correct", "spoke", "then spoke", "OCCURRENCE"),
        ("correct", "arrived", "", ""),
        ("keep", "slept", "", ""),
        ("flag", "slept", "", ""),
    ]
    assert [row[0] for row in rows].count("accept") == 2


def test_label_studio_gets_the_labels_as_corrected(project):
    def labels():
        tasks = json.loads(interchange.label_studio_tasks(project.database, list(Split)))
        results = [x for task in tasks for x in task["predictions"][0]["result"]]
        return [x["value"]["labels"] for x in results if x.get("readonly")]

    project.set_event_type("Odd")
    count = len(labels())
    every_label = [(x.id, y) for x in all_sentences(project.database) for y in x.sentence.triggers]
    retypes = [correction(x, y, Trigger(y.start, y.end, "Odd")) for x, y in every_label]
    assert not send(project, "Ann", *retypes)
    assert labels() == [["Odd"]] * count != []
