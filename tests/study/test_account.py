"""The report's figures against a count of what each person was made to do, in random studies."""

import random
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from ed_assist import Project
from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import Evidence, LabelEvidence
from ed_assist.core.link import Link, Relation
from ed_assist.store import study
from ed_assist.store.study import Assignment, Origin, RoundCard
from ed_assist.transfer import backups
from tests.corpora import json_lines, oneie_line, triggers_in
from tests.stories import VERBS, story
from tests.studies import cases, entry, on, send, undo_of, verdict_on

TEAM = ["Ann", "Bo", "Cy"]
WORD = Trigger(1, 2, "Attack")
#: Each sentence has one word to judge. The first ones have a card in the round.
ORIGINS = dict(enumerate([*[Origin.CHALLENGE] * 3, *[Origin.CONTROL] * 2, Origin.UNLIKELY], 1))
CHECK, IN_QUEUE, NOT_SUGGESTED = 6, [7, 8], [9, 10]
SCORES = Evidence(scan_id=1, confidence=0.9, votes=19, score=0.7, why="", new_word=True)


class Act(NamedTuple):
    person: str
    saw: str  # "card", "check", "scores", "nothing" or "verdicts"
    sentence: int
    answer: str
    sent: dict


@pytest.fixture(scope="module")
def open_study(tmp_path_factory):
    """A project with an open round, and the people who have each card."""
    folder = tmp_path_factory.mktemp("study")
    lines = [oneie_line("They struck and left", (3, 4, "Die"), number=n) for n in range(10)]
    (folder / "dev.jsonl").write_bytes(json_lines(*lines))
    project = Project(folder / "project", create=True)
    project.import_files(folder / "dev.jsonl")
    project.set_event_type("Attack")
    pairs = list(combinations(TEAM, 2))
    dealt = {x: TEAM if x == CHECK else pairs[x % 3] for x in ORIGINS}
    with project.database.write() as connection:
        cards = [RoundCard(x, WORD, origin) for x, origin in ORIGINS.items()]
        study.add_round(connection, "First", 2, {}, {Origin.CHALLENGE: 3, Origin.CONTROL: 2}, cards)
        study.assign(connection, [Assignment(x, y, x) for x in dealt for y in dealt[x]])
    return project.folder, dealt


def play(project, dealt, chance):
    """Lets people act at random before and after the round closes. Returns the acts that stand."""
    acts, closing = [], chance.randrange(30)
    for step in range(30):
        if step == closing:
            project.rounds.close(1)
        saw = chance.choice(["card"] * 4 + ["scores"] * 3 + ["nothing", "verdicts", "undo"])
        person, fields = chance.choice(TEAM), {"round_id": 1}
        answer = chance.choice(["accept", "accept", "retype", "not_event", "unsure"])
        if saw == "undo":
            last = chance.choice(acts[-3:] or [None])
            if last and not send(project, last.person, undo_of(last.sent), may_settle=True):
                acts.remove(last)
            continue
        shown = WORD
        if saw == "card":
            sentence = chance.choice([x for x in dealt if person in dealt[x]])
            saw = "check" if sentence == CHECK else saw
        elif saw == "nothing":
            sentence = chance.choice(
                [*NOT_SUGGESTED, *(x for x in dealt if person not in dealt[x])]
            )
            shown = replace(WORD, type=chance.choice(["Attack", "Die"]))
            answer = "accept"
        elif saw == "scores":
            sentence, fields = chance.choice([1, 4, *IN_QUEUE]), {"evidence": SCORES}
        else:
            person, fields = "Jo", {"purpose": "overruling"}
            sentence, answer = (
                chance.choice([1, 2, 4, 7, 9]),
                chance.choice(["accept", "not_event"]),
            )
        retyped = replace(WORD, type="Die") if answer == "retype" else None
        sent = entry(
            on(sentence, shown), "accept" if retyped else answer, accepted=retyped, **fields
        )
        if not send(project, person, sent, may_settle=person == "Jo"):
            acts.append(
                Act(person, saw, sentence, {"retype": "not_event"}.get(answer, answer), sent)
            )
    return acts


def answers_before_adjudication(acts):
    """By sentence and person: the last blind answers, or else the last before any ruling."""
    answers = {}
    for sentence in {x.sentence for x in acts}:
        here = [x for x in acts if x.sentence == sentence]
        ruling = next((n for n, x in enumerate(here) if x.saw == "verdicts"), len(here))
        blind = {x.person: x.answer for x in here if x.saw == "card"}
        answers[sentence] = blind or {
            x.person: x.answer for x in here[:ruling] if x.saw == "scores"
        }
    return {sentence: said for sentence, said in answers.items() if len(said) > 1}


def mean_kappa(answers):
    kappas = []
    for pair in combinations(TEAM, 2):
        both = [[x[name] for name in pair] for x in answers.values() if x.keys() >= set(pair)]
        if len({answer for x in both for answer in x}) > 1:
            kappas += [cohen_kappa_score(*zip(*both, strict=True))] * len(both)
    return pytest.approx(sum(kappas) / len(kappas)) if kappas else None


@settings(max_examples=8, phases=[Phase.generate])  # a smaller seed is no simpler
@given(seed=st.integers(0, 2**32))
def test_the_report_equals_a_count_of_what_people_did(open_study, seed):
    template, dealt = open_study
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        project = Project(shutil.copytree(template, Path(folder, "project")))
        acts = play(project, dealt, random.Random(seed))
        report, (waiting, left) = project.study.report(), cases(project)
        exported = triggers_in(project.export(Path(folder, "out"))[0])
        assert backups.problems(project.database) == []
        assert report["unsettled"] == left == project.status()["dev"].unsettled

    answers, agreement = answers_before_adjudication(acts), report["agreement"]
    assert (agreement["items"], agreement["people"], agreement["kappa"]) == (
        len(answers),
        len({name for said in answers.values() for name in said}),
        mean_kappa(answers),
    )

    judges, adders = defaultdict(set), defaultdict(set)
    for act in acts:
        if act.saw in ("card", "nothing"):
            (judges if act.saw == "card" else adders)[act.sentence].add(act.person)
    people = sorted(set().union(*judges.values()))
    assert report["judged"] == {
        "rounds": min(1, len(judges)),
        "people": people,
        "reviewers": [2] * bool(judges),
        "cards": len(judges),
        "by_too_few": sum(len(x) < 2 for x in judges.values()),
        "added": len(adders),
        "added_by_several": sum(len(x) > 1 for x in adders.values()),
        "agreement_not_blind": len(answers.keys() - judges.keys()),
    }
    if len(people) > 1 and len(judges) > 1:
        number = {2: "two", 3: "three"}[len(people)]
        assert f"{number} people judged {len(judges)} candidates" in report["methods"]

    added = Counter(int(x[0].removeprefix("d1-")) + 1 for x in exported if x[1] == WORD.start)
    expected = defaultdict(lambda: [0, 0])
    for sentence in {x.sentence for x in acts} - {CHECK}:
        sets = [ORIGINS[sentence] if sentence in judges else "other"]
        for name in (*sets, *["other"] * (added[sentence] - 1)):
            for row in (name, "total"):
                expected[row][0] += 1
                expected[row][1] += bool(added[sentence])
    assert {x["set"]: [x["proposed"], x["confirmed"]] for x in report["revision"]} == expected

    rulings = {x.sentence: x for x in acts if x.saw == "verdicts"}
    # A type that was added in a round, and hidden when the word was ruled on, is still to settle.
    assert report["adjudicated"] == len(rulings.keys() - {x.sentence_id for x in waiting})
    for act in rulings.values():
        is_added = (f"d1-{act.sentence - 1}", 1, 2, "Attack") in exported
        assert is_added == (act.answer == "accept")


EVENTS = [Trigger(start, start + 1, "OCCURRENCE") for start in range(3, 25, 3)]
#: By kind, the items of one sentence. The first ones are the round's, and links share their events.
ITEMS = {
    "labels": [Correction(x, x) for x in EVENTS],
    "links": [
        Link((0, x.start), (0, y.start), Relation.BEFORE) for x in EVENTS[:2] for y in EVENTS[2:6]
    ],
}
#: What people accept, with the report's column for it.
CHOICES = {
    "labels": {
        "retyped": lambda x: Correction(x.before, Trigger(x.start, x.start + 2, "STATE")),
        "moved": lambda x: Correction(x.before, Trigger(x.start, x.start + 2, "OCCURRENCE")),
        "removed": lambda x: Correction(x.before, None),
    },
    "links": {"before": lambda x: x, "includes": lambda x: Link(*x.pair, Relation.INCLUDES)},
}


@pytest.fixture(scope="module", params=list(ITEMS))
def other_study(request, tmp_path_factory):
    """A project with an open round of labels or of links, numbered as in `open_study`."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "dev.tml").write_text(story("a", VERBS), "utf-8")
    project = Project(folder / "project", create=True)
    project.import_files(folder / "dev.tml")
    project.set_event_type("STATE")
    dealt = {x: TEAM if x == CHECK else list(combinations(TEAM, 2))[x % 3] for x in ORIGINS}
    origins = [Origin.LABEL if x == CHECK else Origin.SUGGESTED for x in ORIGINS]
    with project.database.write() as connection:
        cards = [RoundCard(1, *x) for x in zip(ITEMS[request.param], origins, strict=False)]
        study.add_round(connection, "First", 2, {}, {Origin.SUGGESTED: 5}, cards)
        study.assign(connection, [Assignment(x, y, x) for x in dealt for y in dealt[x]])
    return project.folder, dealt, request.param


def play_other(project, dealt, kind, chance):
    """As `play`. An act's `sentence` is the number of its item."""
    acts, closing = [], chance.randrange(30)
    unasked = ["nothing"] * (kind == "labels")
    for step in range(30):
        if step == closing:
            project.rounds.close(1)
        saw = chance.choice(["card"] * 4 + ["scores"] * 3 + [*unasked, "verdicts", "undo"])
        person, fields, answers = chance.choice(TEAM), {"round_id": 1}, [*CHOICES[kind], "reject"]
        if saw == "undo":
            last = chance.choice(acts[-3:] or [None])
            if last and not send(project, last.person, undo_of(last.sent), may_settle=True):
                acts.remove(last)
            continue
        if saw == "card":
            number = chance.choice([x for x in dealt if person in dealt[x]])
            saw = "check" if number == CHECK else saw
        elif saw == "nothing":
            number = chance.choice([8, *(x for x in dealt if person not in dealt[x])])
        elif saw == "scores":
            number = chance.choice([1, 4, *IN_QUEUE])
            fields = {"evidence": LabelEvidence(0.9, 0.7)} if kind == "labels" else {}
        else:
            person, number, fields = "Jo", chance.choice([1, 2, 4, 7]), {"purpose": "overruling"}
        answer = chance.choice([answers[0], *answers, *["unsure"] * (person != "Jo")])
        shown = ITEMS[kind][number - 1]
        decision = CHOICES[kind][answer](shown) if answer in CHOICES[kind] else answer
        sent = verdict_on(1, shown, decision, **fields)
        if not send(project, person, sent, may_settle=person == "Jo"):
            acts.append(Act(person, saw, number, answer, sent))
    return acts


def result_of(acts, kind):
    """The answer that one item's acts settle on, or else "unsure"."""
    if rulings := [x.answer for x in acts if x.saw == "verdicts"]:
        return rulings[-1]
    last = {}
    for act in acts:
        if kind == "labels" and act.saw != "scores":  # a round answers the open questions
            last = {k: x for k, x in last.items() if (x.saw, x.answer) != ("scores", "unsure")}
        last[act.person] = act
    answer, *others = {x.answer for x in last.values()}
    too_few = len(last) < 2 and any(x.saw != "scores" for x in acts)
    return "unsure" if others or too_few else answer


@settings(max_examples=4, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32))
def test_the_figures_on_labels_and_links_equal_a_count_of_what_people_did(other_study, seed):
    template, dealt, kind = other_study
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        project = Project(shutil.copytree(template, Path(folder, "project")))
        acts = play_other(project, dealt, kind, random.Random(seed))
        report, left = project.study.report(), cases(project, kind=kind[:-1])[1]
        assert backups.problems(project.database) == []
    part, acts = report[kind], [x for x in acts if x.saw != "check"]
    assert (report["revision"], report["rounds"], report["judged"]["cards"]) == ([], [], 0)

    alike = dict.fromkeys(CHOICES[kind], "wrong") if kind == "labels" else {}
    answers = answers_before_adjudication(
        [x._replace(answer=alike.get(x.answer, x.answer)) for x in acts]
    )
    agreement = part["agreement"]
    assert (agreement["items"], agreement["kappa"]) == (len(answers), mean_kappa(answers))

    def people_by_item(saw):
        numbers = {x.sentence for x in acts if x.saw == saw}
        return {n: {x.person for x in acts if (x.sentence, x.saw) == (n, saw)} for n in numbers}

    judges, judged = people_by_item("card"), part["judged"]
    assert [judged[x] for x in ("cards", "by_too_few", "added", "agreement_not_blind")] == [
        len(judges),
        sum(len(x) < 2 for x in judges.values()),
        len(people_by_item("nothing")),
        len(answers.keys() - judges.keys()),
    ]

    numbers = {x.sentence for x in acts}
    results = Counter(result_of([x for x in acts if x.sentence == n], kind) for n in numbers)
    changes = {x: results[x] for x in CHOICES[kind]}
    changes = changes | {"original": 8} if kind == "labels" else {"added": sum(changes.values())}
    [row] = part["revision"]
    assert row == {"split": row["split"], "judged": len(numbers), "blind": len(judges)} | changes
    assert part["unsettled"] == left == results["unsure"]
    assert part["adjudicated"] == len(people_by_item("verdicts"))
