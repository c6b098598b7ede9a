"""Searching for words, and judging their uses in groups."""

from uuid import uuid4

import pytest

from ed_assist.core.corpus import Split, Trigger
from ed_assist.errors import ProjectError
from ed_assist.project.cards import OpenedLine, Request
from ed_assist.project.words import lines_for
from ed_assist.review import concordance, rechecks
from ed_assist.review.concordance import Search, Show
from ed_assist.review.lines import LineState
from ed_assist.review.status import RECENT
from ed_assist.store import suggestions, verdicts, words
from tests.corpora import json_lines, oneie_line
from tests.studies import correction, entry, on, open_round, real_cards, send, undo_of

TRAIN = [
    ("The rebels attacked the town at dawn .", (2, 3, "Attack")),
    ("They said that the army attacks every night .", (5, 6, "Attack")),
    ("A heart attack killed the old mayor .", (2, 3, "Illness"), (3, 4, "Die")),
    ("The police set off a bomb in the square .", (2, 4, "Attack")),
]
DEV = [
    ("Gunmen attacked a bus on the road .",),
    ("The attack was the worst of the year , he says .",),
    ("Pirates Attacked a ship near the coast .",),
    ("The attackers sent an e - mail and set",),
    ("off they went , and set off an explosion .",),
    ("Bees attacked him in the garden .",),
]


def add(project, folder, name, rows, **options):
    lines = (oneie_line(*row, doc=name, number=at) for at, row in enumerate(rows))
    (path := folder / f"{name}.jsonl").write_bytes(json_lines(*lines))
    project.import_files(path, **options)


@pytest.fixture
def small(empty_project, tmp_path):
    add(empty_project, tmp_path, "train", TRAIN)
    add(empty_project, tmp_path, "dev", DEV)
    return empty_project


def batch(project, query="", reviewer="Ann", **search):
    return concordance.next_batch(project.database, reviewer, Search(query, **search))


def text_of(line):
    start, end = (x - line.first_token for x in (line.triggers[0].start, line.triggers[0].end))
    return " ".join(line.tokens[start:end])


def found(project, query, show=Show.ALL, **search):
    return sorted(map(text_of, batch(project, query, show=show, **search).lines))


def group(lines, decision="accept"):
    """As the browser sends it."""
    parts = [entry(on(x.key[0], x.triggers[0]), decision, evidence=x.evidence) for x in lines]
    return {"uid": uuid4().hex, "decision": "group", "lines": parts}


def undo_of_group(sent):
    return undo_of(sent) | {"lines": list(map(undo_of, sent["lines"]))}


def log(project):
    with project.database.read() as connection:
        return [x.verdict for x in verdicts.log(connection)]


def test_a_search_finds_forms_prefixes_and_phrases(small):
    forms = ["Attacked", "attack", "attack", "attacked", "attacked", "attacked", "attacks"]
    assert found(small, "ATTACK") == found(small, " attacking ") == forms
    assert found(small, "say") == ["said", "says"]
    assert found(small, "attack*") == sorted([*forms, "attackers"])
    assert found(small, '"attacks"') == ["attacks"]
    assert found(small, "attacks a") == ["Attacked a", "attacked a"]
    assert found(small, "e-mail") == ["e - mail"]
    assert found(small, "set off") == ["set off", "set off"]  # and none across two sentences
    assert found(small, "zebra") == found(small, "dawn . they") == found(small, "%") == []


@pytest.mark.parametrize("query", ['""', "a" * 201])
def test_a_search_without_a_word_or_past_the_limit_is_refused(small, query):
    with pytest.raises(ProjectError, match=r"Type a word|200 characters"):
        small.words.check_query(query)


def test_a_search_is_narrowed_by_split_type_and_label(small):
    assert found(small, "attack", Show.LABELLED) == ["attack", "attacked", "attacks"]
    assert found(small, "attack", Show.LABELLED, type="Illness") == ["attack"]
    assert found(small, "attack", Show.ALL, splits=[Split.TRAIN], type="Die") == []
    assert len(found(small, "attack", Show.UNLABELLED, splits=[Split.DEV])) == 4
    # Accepting this phrase would overlap a label.
    assert found(small, "rebels attacked", Show.UNLABELLED) == []


def test_like_contexts_stand_together_beside_the_labelled_uses(small):
    lines, summaries, _ = batch(small, "attack")
    after = [" ".join(x.tokens[x.key[1] :][:2]).lower() for x in lines]
    assert after == ["attack was", "attacked a", "attacked a", "attacked him"]
    assert [x.type for x in lines[0].triggers] == ["Attack", "Illness"]
    [summary] = summaries.values()
    assert (summary.uses, summary.labelled, summary.types) == (7, 3, "Attack 2, Illness 1")
    assert sorted(map(text_of, summary.examples)) == ["attack", "attacked", "attacks"]
    assert batch(small, "attack", type="Die").lines[0].triggers[0].type == "Die"
    assert batch(small, "explosion").lines[0].triggers == [Trigger(8, 9, "")]


@pytest.mark.on_both
def test_a_group_is_saved_once_and_one_undo_takes_it_back(small):
    *accepted, rejected = batch(small, "attack").lines
    sent = group(accepted)
    sent["lines"] += group([rejected], "not_event")["lines"]
    assert not send(small, "Ann", sent, sent) + send(small, "Ann", sent)
    assert [x.group_uid for x in log(small)] == [sent["uid"]] * 4
    states = [x.state for x in batch(small, "attack", splits=[Split.DEV], show=Show.ALL).lines]
    assert states == [LineState.ADDED] * 3 + [LineState.REJECTED]
    words_listed = small.words.listed([Split.DEV], None).set_index("word")
    assert list(words_listed.loc["attacked", ["uses", "labelled"]]) == [7, 6]

    # A line that has been judged again since stays as it is.
    assert not send(small, "Ann", entry(on(rejected.key[0], rejected.triggers[0]), "accept"))
    assert not send(small, "Ann", undo_of_group(sent))
    assert batch(small, "attack").lines == accepted
    assert "cannot be undone" in send(small, "Bo", undo_of_group(sent))[0]


def test_a_group_with_a_bad_line_is_refused_whole(small):
    lines = batch(small, "attack").lines
    [labelled] = batch(small, "attack", show=Show.LABELLED, type="Illness").lines
    bad, good = group([*lines, labelled]), group(lines[:1])
    [refusal] = send(small, "Ann", bad, good)
    assert '"attack" is already labelled Illness' in refusal
    assert [x.group_uid for x in log(small)] == [good["uid"]]
    assert "length <= 200" in send(small, "Ann", group(lines[1:2] * 201))[0]
    in_round = group(lines[1:])
    in_round["lines"][0]["round_id"] = 1
    assert "one at a time" in send(small, "Ann", in_round)[0]


def test_lines_follow_corrections_renamed_types_and_newer_files(small, tmp_path):
    [line] = batch(small, "killed", show=Show.LABELLED).lines
    assert not send(small, "Ann", correction(line.key[0], line.triggers[0], None))
    assert found(small, "killed", Show.UNLABELLED) == ["killed"]
    small.event_types.rename("Illness", "Attack", merge=True)
    assert next(iter(batch(small, "attack").words.values())).types == "Attack 3"

    held = group(batch(small, '"attacked"').lines)
    add(small, tmp_path, "dev", [("Wolves attacked the sheep .",), *DEV], replace=True)
    assert not send(small, "Ann", held)
    assert [x.tokens[0] for x in batch(small, '"attacked"').lines] == ["Wolves"]
    assert small.words.listed([Split.DEV], "Attack").set_index("word")["uses"]["attacked"] == 8


def test_the_index_is_the_same_from_the_cache_and_after_damage_to_it(small):
    expected = batch(small, "attack")
    for damage in (b"", b"x"):
        words._cached.cache_clear()
        with (small.database.cache / "columns" / "words").open("ab") as file:
            file.write(damage)
        assert batch(small, "attack") == expected


def test_a_language_without_a_lemmatizer_is_searched_by_form(empty_project, tmp_path):
    rows = [("叛军 昨天 袭击 了 这个 城市 。", (2, 3, "Attack")), ("他们 再次 袭击 了 村庄 。",)]
    add(empty_project, tmp_path, "dev", rows)
    assert found(empty_project, "袭击") == ["袭击", "袭击"]
    assert found(empty_project, "再次袭击") == ["再次 袭击"]


def test_suggested_uses_come_likeliest_first_and_word_by_word(project):
    lines, _, matches = batch(project)
    words_in_queue = {(x.doc, x.sentence, x.start) for x in project.suggestions()}
    assert 0.9 * len(words_in_queue) < matches <= len(words_in_queue)
    bands = [sum(x.evidence.accept_probability < y for y in concordance.BANDS) for x in lines]
    assert bands == sorted(bands)
    runs = [(band, x.word) for band, x in zip(bands, lines, strict=True)]
    assert runs == sorted(runs, key=runs.index)
    listed = project.words.listed(list(Split), None)
    assert listed["expected"].is_monotonic_decreasing
    assert listed["suggested"].sum() == matches

    reserved = {x.key for x in lines[: concordance.RESERVED_LINES]}
    assert reserved.isdisjoint(x.key for x in batch(project, reviewer="Bo").lines)


def test_a_suggested_span_is_cut_to_a_word_that_is_only_ever_labelled_alone(project):
    line = next(x for x in batch(project).lines if x.evidence and not x.evidence.new_word)
    with project.database.write() as connection:
        [item] = suggestions.ensure(connection, [(line.key[0], line.shown)])
        suggestions.set_ends(connection, {item: line.shown.start + 4})
    [again] = (x for x in batch(project).lines if x.key == line.key)
    assert (again.shown.end - again.shown.start, again.triggers) == (4, line.triggers)


def test_rejecting_many_lines_does_not_suggest_that_the_queue_has_run_dry(project):
    assert not send(project, "Ann", group(batch(project).lines[-RECENT:], "not_event"))
    recent = project.queue.status().recent
    assert (recent.recent_rate, recent.not_yet_learned) == (None, RECENT)


def test_the_words_of_an_open_round_cannot_be_judged_in_a_group(project):
    taken = {(x.sentence_id, x.trigger.start) for x in real_cards(project, open_round(project))}
    assert taken.isdisjoint(x.key for x in batch(project, reviewer="Lea").lines)
    index = words.index(project.database)
    sentence_id, start = min(taken)
    word = index.forms[index.form_at[index.sentence_starts[sentence_id - 1] + start]]
    states = {x.key: x.state for x in batch(project, word, "Lea", show=Show.ALL).lines}
    assert states[sentence_id, start] is LineState.UNSETTLED


def test_some_lines_come_back_as_cards_that_hide_the_first_verdict(small, monkeypatch):
    def answer(**request):
        return lines_for(small.cards.source("Ann", Request(**request), 1), Search("attack"))

    monkeypatch.setattr(rechecks, "ONE_IN", 1)
    monkeypatch.setattr(rechecks, "LINES_BETWEEN", 2)
    first, second, *others = batch(small, "attack").lines
    assert not send(small, "Ann", group([first, second]))
    assert not answer()["cards"]
    assert not send(small, "Ann", group(others, "not_event"))
    cards = list(answer()["cards"].values())
    assert [x.sentence_id for x in cards] == [first.key[0], second.key[0]]
    assert answer()["judged"] == []

    same, other = (on(x.sentence_id, x.offers[0].trigger) for x in cards)
    assert not send(small, "Ann", entry(same, "accept"), entry(other, "not_event"))
    assert not answer()["cards"]
    assert small.status()[Split.DEV].accepted == 1
    with small.database.read() as connection:
        assert rechecks.agreement(connection) == (2, 1)
        assert sum(map(len, verdicts.given_in_groups(connection).values())) == 4

    [label] = batch(small, "killed", show=Show.LABELLED).lines
    [card] = answer(opened=OpenedLine(label.key, label.triggers[0]))["cards"].values()
    assert card.proposal.before == label.triggers[0]
