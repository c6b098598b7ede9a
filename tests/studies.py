"""A study's steps without a browser."""

from types import SimpleNamespace
from uuid import uuid4

import msgspec

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.project import outboxes
from ed_assist.project.cards import Request
from ed_assist.store import study
from ed_assist.store.people import Role
from ed_assist.study import rounds
from tests.stories import story

PASSWORD = "correct horse battery"
HELD_OUT = (Split.DEV, Split.TEST)


def enrol(project, name, role=Role.ANNOTATOR):
    """Gives the token of their sign-in."""
    token = project.people.invite(name, role)
    return project.people.join(token, "", PASSWORD)


def open_round(project, people=("Ann", "Bo"), cards=18, reviewers=2, name="First"):
    plan = rounds.Plan(name, people, reviewers, HELD_OUT, cards, 0)
    return rounds.open_round(project.database, plan)


def waiting(project, round_id, person):
    with project.database.read() as connection:
        return list(rounds.assigned_cards(connection, round_id, person)[0].values())


def real_cards(project, round_id):
    with project.database.read() as connection:
        cards = study.round_cards(connection, round_id).values()
    return [each for each in cards if not each.origin.is_check]


def on(sentence_id, trigger):
    """Stands in for a card, for a trigger that someone adds unasked."""
    return SimpleNamespace(sentence_id=sentence_id, trigger=trigger)


def cases(project, adjudicator="Jo", kind="trigger", **request):
    """The cards that Adjudicate deals, or for links the documents, and the number left."""
    answer = project.cards.source(adjudicator, Request(**request), 1).adjudication(kind)
    return answer["sheets"] if kind == "link" else list(answer["cards"].values()), answer["left"]


def entry(card, decision, round_id=None, accepted=None, **fields):
    """As the browser sends it."""
    accepted = accepted or card.trigger if decision == "accept" else None
    about = {"sentence_id": card.sentence_id, "shown": card.trigger, "accepted": accepted}
    return {"uid": uuid4().hex, "decision": decision, "round_id": round_id, **about, **fields}


def correction(sentence_id, before, after, decision="accept", **fields):
    """A verdict on an original label, as the browser sends it. No `after` removes the label."""
    verdict = entry(on(sentence_id, before), decision, on_label={"proposed": after}, **fields)
    return verdict | {"accepted": after if decision == "accept" else None}


def verdict_on(sentence_id, shown, answer, evidence=None, **fields):
    """A verdict on a correction or a link. `answer` is the one accepted, or another decision."""
    accepted, decision = (None, answer) if isinstance(answer, str) else (answer, "accept")
    if isinstance(shown, Link):
        about = on(sentence_id, Trigger(shown.start, shown.start + 1, "OCCURRENCE"))
        on_link = {"shown": LinkSuggestion(shown), "accepted": accepted and accepted.relation}
        return entry(about, decision, on_link=on_link, **fields)
    sent = correction(sentence_id, shown.before, accepted and accepted.after, decision, **fields)
    return sent | {"on_label": {"proposed": shown.after, "evidence": evidence}}


def undo_of(sent):
    return sent | {"uid": uuid4().hex, "decision": "undo", "undoes": sent["uid"]}


def send(project, person, *entries, may_settle=False):
    """Gives the refusals."""
    with project.database.write() as connection:
        outbox = msgspec.to_builtins(entries)
        [receipt] = outboxes.save(connection, [outboxes.Delivery(person, may_settle, outbox)])
    return [*receipt.refused.values()]


def link_entry(relation, **fields):
    """An entry that accepts a relation for the link of `dispute_a_link`."""
    shown = LinkSuggestion(Link((0, 3), (0, 6), Relation.BEFORE))
    about = entry(on(1, Trigger(3, 4, "OCCURRENCE")), "accept", **fields)
    return about | {"on_link": {"shown": shown, "accepted": relation}}


def dispute_a_link(empty_project, folder):
    (folder / "a.tml").write_text(story("a", ["arrived", "ate"]), "utf-8")
    empty_project.import_files(folder / "a.tml")
    for name, relation in (("Ann", "before"), ("Bo", "after")):
        assert not send(empty_project, name, link_entry(relation))
