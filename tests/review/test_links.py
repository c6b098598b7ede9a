import json
import re
import shutil
from uuid import uuid4

import pytest

from ed_assist import EdAssistError, Project
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.formats.support.source import Source
from ed_assist.jobs import worker
from ed_assist.jobs.requests import submit_link_scan
from ed_assist.models.links import learning
from ed_assist.models.triggers.settings import SMALL_ENCODER
from ed_assist.research import link_benchmark
from ed_assist.review import link_cards, link_documents
from ed_assist.review.link_cards import CardGroup, LinkFilter
from ed_assist.study import account, agreement
from ed_assist.transfer import backups, exporting, interchange, patches
from tests.stories import VERBS, story, write_corpus
from tests.studies import cases, send

ARRIVED, ATE, SPOKE, SLEPT = ((0, token) for token in (3, 6, 9, 12))
FELL = 1, 1


@pytest.fixture
def stories(empty_project, tmp_path):
    write_corpus(tmp_path / "corpus")
    empty_project.import_files(tmp_path / "corpus")
    return empty_project


def add_table(project, data, skip=False, **options):
    return project.links.add_tables([Source("dense.txt", data)], skip_unknown=skip, **options)


def scan(project, table=True, seconds=60):
    if table:
        add_table(project, project.folder.with_name("dense.txt").read_bytes())
    return worker.run(project.database, submit_link_scan(project.database, seconds))


def sheet(project, reviewer="Ann", group=CardGroup.NEW):
    own = next(x for x in link_documents.require_documents(project.database) if x.name == "open")
    chosen = LinkFilter(group, document="open", last_verdict_id=10**6)
    return link_cards.next_batch(project.database, reviewer, chosen, showing=(own.id, 0))[0][0]


def judge(project, reviewer, first, second, decision="accept", relation="before", **fields):
    shown = LinkSuggestion(Link(first, second, Relation.BEFORE))
    entry = {
        "uid": uuid4().hex,
        "decision": decision,
        "sentence_id": sheet(project).first_sentence_id + first[0],
        "shown": Trigger(first[1], first[1] + 1, "OCCURRENCE"),
        "on_link": {"shown": shown, "accepted": relation if decision == "accept" else None},
    }
    assert send(project, reviewer, entry | fields, may_settle="purpose" in fields) == []
    return entry


def accept_fell(project):
    trigger = Trigger(1, 2, "OCCURRENCE")
    about = {"sentence_id": sheet(project).first_sentence_id + 1, "shown": trigger}
    entry = {"uid": uuid4().hex, "decision": "accept", "accepted": trigger, **about}
    assert send(project, "Ann", entry) == []
    return entry


def undo(project, entry):
    assert (
        send(
            project, "Ann", entry | {"uid": uuid4().hex, "decision": "undo", "undoes": entry["uid"]}
        )
        == []
    )


def exported(project):
    return exporting.by_name(exporting.revised_files(project.database, list(Split)))


def test_without_full_documents_only_implied_links_are_suggested(stories):
    assert "1 implied and 0 predicted" in (message := scan(stories, table=False))
    assert "no fully annotated document" in message
    [card] = sheet(stories).cards
    assert card.shown == LinkSuggestion(Link(ARRIVED, SPOKE, Relation.BEFORE), None, True)
    assert [each.pair for each in card.chain] == [(ARRIVED, ATE), (ATE, SPOKE)]
    [(name, chain)] = link_documents.overview(stories.database)[1]
    assert (name, len(chain)) == ("wrong", 3)


def test_verdicts_and_new_triggers_feed_the_next_scan(stories, monkeypatch):
    assert "1 implied and 3 predicted" in scan(stories)
    assert all(each.shown.confidence > 0.5 for each in sheet(stories).cards)
    judge(stories, "Ann", SPOKE, SLEPT)
    assert [bool(each.chain) for each in sheet(stories).cards] == [True] * 3
    judge(stories, "Ann", ATE, SLEPT, "reject")
    accept_fell(stories)
    (other := stories.folder.with_name("more.tml")).write_text(story("more", VERBS[:2]), "utf-8")
    stories.import_files(other)

    lessons, learn = [], learning.learn

    def watched(full, partial, looseness):
        lessons.append({each.document.name: labels for each, labels in partial})
        return learn(full, partial, looseness)

    monkeypatch.setattr(learning, "learn", watched)
    scan(stories)
    assert not any({"open", "more"} <= each.keys() for each in lessons)  # each is out of sample
    taught = next(each["open"] for each in lessons if "open" in each)
    assert (taught[SPOKE, SLEPT], (SLEPT, FELL) in taught) == (Relation.BEFORE, True)


@pytest.mark.on_both
def test_an_export_and_a_patch_add_only_the_links_and_what_they_need(stories, tmp_path):
    before = exported(stories)
    judge(stories, "Ann", SPOKE, SLEPT, relation="is included")
    judge(stories, "Ann", ATE, SLEPT, "reject")
    undo(stories, judge(stories, "Ann", ARRIVED, SLEPT))
    fell = accept_fell(stories)
    judge(stories, "Ann", SLEPT, FELL)
    added = [
        '<MAKEINSTANCE eventID="e5" eiid="ei5" tense="NONE" aspect="NONE" polarity="POS" '
        'pos="UNKNOWN"/>',
        '<TLINK lid="l3" relType="IS_INCLUDED" eventInstanceID="ei3" '
        'relatedToEventInstance="ei4"/>',
        '<TLINK lid="l4" relType="BEFORE" eventInstanceID="ei4" relatedToEventInstance="ei5"/>',
    ]
    text = (
        before["open.tml"]
        .decode()
        .replace("fell", '<EVENT eid="e5" class="OCCURRENCE">fell</EVENT>')
    )
    text = text.replace("</TimeML>", "\n".join([*added, "</TimeML>"]))
    assert exported(stories) == before | {"open.tml": text.encode()}
    (patch := tmp_path / "patch.json").write_bytes(patches.create(stories.database))
    assert exporting.by_name(patches.apply(patch, [tmp_path / "corpus"])) == exported(stories)
    log = interchange.verdict_log(stories.database, list(Split))
    assert log["accepted_relation"].dropna().tolist() == ["is included", "before", "before"]
    assert backups.problems(stories.database) == []
    assert stories.status()["train"].accepted == 1

    undo(stories, fell)
    assert exported(stories)["open.tml"].count(b"<TLINK") == 3


def test_an_event_without_an_instance_gets_one(empty_project, tmp_path):
    text = story("open", VERBS[:4], [(1, 2, "BEFORE")]).replace('eventID="e4"', 'eventID="e1"')
    (tmp_path / "open.tml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    empty_project.import_files(tmp_path / "open.tml")
    judge(empty_project, "Ann", SPOKE, SLEPT)
    [path] = empty_project.export(tmp_path / "out")
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    (again := Project(tmp_path / "again", create=True)).import_files(path)
    assert [each.pair for each in sheet(again).links] == [(ARRIVED, ATE), (SPOKE, SLEPT)]


def test_a_dispute_is_left_out_until_it_is_settled(stories):
    before = exported(stories)
    judge(stories, "Ann", SPOKE, SLEPT)
    second = sheet(stories, "Bo", CardGroup.OTHERS)
    assert ([each.sides for each in second.cards], len(second.links)) == ([[]], 2)
    judge(stories, "Bo", SPOKE, SLEPT, relation="includes")
    assert exported(stories) == before
    [card] = cases(stories, "Cy", kind="link")[0][0].cards
    assert card.sides == [("Ann", "before"), ("Bo", "includes")]
    judge(stories, "Cy", SPOKE, SLEPT, relation="after", purpose="adjudication")
    assert b'"AFTER"' in exported(stories)["open.tml"]
    for name in ("Ann", "Bo"):
        judge(stories, name, ATE, SLEPT, "reject")
    with stories.database.read() as connection:
        answers = account.answers(account.read(connection, LINKS))
    agreed = agreement.measure(list(answers.values()))
    assert "1 accepted, 1 rejected and 0 unsettled" in link_documents.verdict_summary(
        stories.database
    )
    assert (agreed.items, agreed.observed, agreed.kappa) == (2, 0.5, pytest.approx(1 / 3))


def test_a_reviewers_graph_has_their_own_links_and_hides_other_peoples_answers(stories):
    def new_links(reviewer, group):
        return sorted((*x.pair, x.relation) for x in sheet(stories, reviewer, group).links[2:])

    judge(stories, "Ann", ATE, SLEPT)
    judge(stories, "Ann", SPOKE, SLEPT)
    judge(stories, "Bo", ATE, SLEPT, relation="after")
    anns = [(ATE, SLEPT, "before"), (SPOKE, SLEPT, "before")]
    assert new_links("Ann", CardGroup.OWN) == anns
    assert new_links("Bo", CardGroup.OTHERS) == [(ATE, SLEPT, "after")]
    judge(stories, "Cy", ATE, SLEPT, purpose="adjudication")
    assert new_links("Bo", CardGroup.OTHERS) == [(ATE, SLEPT, "before")]


@pytest.mark.on_both
def test_a_reserved_document_comes_last_and_from_its_end_and_only_in_its_group(stories, tmp_path):
    def dealt(reviewer, group=CardGroup.NEW):
        batch, _ = link_cards.next_batch(stories.database, reviewer, LinkFilter(group))
        return [(x.document, x.cards[0].shown.link.pair) for x in batch]

    chain = [(n, n + 1, "BEFORE") for n in (1, 2, 3)]
    (tmp_path / "long.tml").write_text(story("long", VERBS[:4], chain), "utf-8")
    stories.import_files(tmp_path / "long.tml")
    scan(stories, table=False)
    first, last = (ARRIVED, SPOKE), (ATE, SLEPT)
    assert dealt("Ann") == [("long", first), ("open", first)]
    assert dealt("Bo") == [("open", first), ("long", last)]
    for pair in first, last:
        judge(stories, "Cy", *pair)
    assert dealt("Di", CardGroup.OTHERS) == [("open", first)]
    assert dealt("Ed", CardGroup.OTHERS) == [("open", last)]


def test_added_and_unsettled_links_are_listed_by_split(stories):
    judge(stories, "Ann", SPOKE, SLEPT, relation="includes")
    judge(stories, "Ann", ATE, SLEPT)
    judge(stories, "Bo", ATE, SLEPT, "reject")
    fell = accept_fell(stories)
    judge(stories, "Ann", SLEPT, FELL)
    undo(stories, fell)
    added = stories.links.added(["train"]).values.tolist()
    assert added == [["train", "open", *SPOKE, *SLEPT, "spoke", "includes", "slept", "Ann"]]
    [unsettled] = stories.queue.unsettled(["train"], LINKS).itertuples()
    assert (re.findall(r"\[(.*?)]", unsettled.sentence), unsettled.type) == (
        ["ate", "slept"],
        "before",
    )
    assert stories.links.added(["dev"]).empty


def test_an_annotator_cannot_reopen_an_adjudicated_link(stories):
    judge(stories, "Cy", SPOKE, SLEPT, purpose="adjudication")
    entry = judge(stories, "Ann", SPOKE, SLEPT)
    entry["on_link"]["accepted"] = "after"
    assert "has ruled otherwise" in send(stories, "Bo", entry | {"uid": "new"})[0]


@pytest.mark.on_both
def test_a_suggested_link_keeps_its_id_and_can_be_decided_by_it(stories):
    scan(stories, table=False)
    [suggested] = link_cards.undecided(stories.database)
    scan(stories, table=False)
    assert list(link_cards.undecided(stories.database)) == [suggested]
    stories.decide([(suggested["id"], "accept")], reviewer="Ann")
    assert list(link_cards.undecided(stories.database)) == []
    assert exported(stories)["open.tml"].count(b"<TLINK") == 3
    assert stories.status()["train"].accepted == 0, "that counts triggers"


def test_a_document_marked_as_full_has_no_open_pair(stories):
    assert "without a link: 3 of 6" in stories.links.vague_pairs_warning(["open"])
    link_documents.mark(stories.database, ["open"], is_full=True)
    [own] = (x for x in link_documents.all_revised(stories.database).values() if x.is_full)
    assert (own.given[ARRIVED, SPOKE], own.given[ATE, SLEPT]) == ("before", "vague")
    assert own.open_pairs == []
    judge(stories, "Ann", SPOKE, SLEPT)
    judge(stories, "Ann", ATE, SLEPT, "unsure")
    [own] = (x for x in link_documents.all_revised(stories.database).values() if x.is_full)
    assert (own.given[ARRIVED, SLEPT], (ATE, SLEPT) in own.given) == ("before", False)


def test_a_solver_that_runs_out_of_time_leaves_the_implied_links(stories, tmp_path):
    reverse = story("late", VERBS[:4], [(1, 3, "AFTER"), (3, 4, "AFTER")])
    (tmp_path / "late.tml").write_text(reverse, "utf-8")
    stories.import_files(tmp_path / "late.tml")
    assert "in late: the solver ran out" in scan(stories, seconds=0)
    own = [each for each in link_cards.undecided(stories.database) if each["doc"] == "late"]
    assert [(x["relation"], len(x["implied_by"])) for x in own] == [("after", 2)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"full0\te1\te9\tb", 'line 2: full0 has no event "e9"'),
        (b"full0\te1\te2\tsoon", "line 2: .* is not a link"),
        (b"full0\te1\te2\t\xff", "line 2: this is not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_whole(stories, row, message):
    with pytest.raises(EdAssistError, match=message):
        add_table(stories, b"full1\te1\te2\tb\n" + row)
    assert not any(each.is_full for each in link_documents.all_revised(stories.database).values())


def test_a_table_as_people_save_it(stories, tmp_path):
    saved = b'\xef\xbb\xbf"full0",e2,e1,A\r\n\r\nfull0  e1  e9  b\r\nelse\te1\te2\tb'
    done, left_out, absent = add_table(stories, saved, skip=True)
    assert ("1, with 1 pairs" in done, "e9" in left_out, "else" in absent) == (True,) * 3
    [own] = (x for x in link_documents.all_revised(stories.database).values() if x.is_full)
    assert own.links == [Link(ARRIVED, ATE, Relation.BEFORE)]
    with pytest.raises(EdAssistError, match="table of temporal links"):
        stories.import_files(tmp_path / "dense.txt")


def test_a_table_that_is_not_whole_is_warned_of_and_can_be_taken_back(stories):
    assert "fewer pairs than the file has links for: open" in add_table(stories, b"open e1 e4 b")[1]
    assert len(sheet(stories).links) == 1
    link_documents.mark(stories.database, ["open"], is_full=False)
    assert len(sheet(stories).links) == 2
    assert stories.links.overview()[0].set_index("document")["table"]["open"] == "set aside"
    assert stories.links.vague_pairs_warning(["open"]) is None
    stories.links.mark(["open"], is_full=True)
    [full] = (x for x in link_documents.all_revised(stories.database).values() if x.is_full)
    assert full.given == {(ARRIVED, SLEPT): "before"}


def test_a_second_table_adds_to_the_first_and_replaces_it_only_when_asked(stories, cli, tmp_path):
    def relations():
        return [link.relation for link in sheet(stories).links]

    for rows in b"open e1 e2 b", b"open e2 e1 a\nopen e2 e3 s":
        add_table(stories, rows)
    (differing := tmp_path / "second.txt").write_bytes(b"open e1 e2 i")
    with pytest.raises(EdAssistError, match='"before" in place of "arrived" includes') as refusal:
        add_table(stories, differing.read_bytes())
    assert "--" not in str(refusal.value)
    assert "--replace" in cli("temporal", "add-table", stories.folder, differing).stderr
    assert relations() == ["before", "simultaneous"]
    add_table(stories, differing.read_bytes(), overwrite=True)
    assert relations() == ["includes"]


def test_a_link_to_an_unknown_event_is_named_and_kept(empty_project, tmp_path):
    (path := tmp_path / "a.tml").write_text(story("a", VERBS[:2], [(1, 7, "BEFORE")]), "utf-8")
    warning = empty_project.import_files(path).warnings[0]
    assert warning.startswith('a.tml, line 5: a link names "ei7", which is no event.')
    assert exported(empty_project) == {"a.tml": path.read_bytes()}
    assert not link_documents.any_links(empty_project.database)


def test_the_benchmark_gives_nine_systems(tmp_path):
    shutil.move(write_corpus(folder := tmp_path / "corpus"), folder)
    splits = ["train"] * 3 + ["dev", "test", "test"]
    (folder / "splits.tsv").write_text("".join(f"full{n}\t{x}\n" for n, x in enumerate(splits)))
    rows = list(link_benchmark.run(link_benchmark.load([folder], SMALL_ENCODER, tmp_path)))
    assert [each["system"] for each in json.loads(json.dumps(rows))] == [*range(1, 10)]
    assert rows[0]["overall"] == {"p": 100, "r": 100, "f": 100, "f_interval": [100, 100]}
