from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ed_assist.core.corpus import Rejection, Trigger
from ed_assist.core.kinds import TRIGGERS
from ed_assist.core.verdict import Decision, Purpose, Verdict
from ed_assist.review.rule import settle

FIRE = Trigger(3, 4, "Attack")
OPENED_FIRE = Trigger(2, 4, "Attack")
FIRE_AS_DIE = Trigger(3, 4, "Die")


def accept(who, shown=FIRE, accepted=None):
    return Verdict(who, 1, shown, Decision.ACCEPT, accepted or shown)


def say(who, decision, shown=FIRE):
    return Verdict(who, 1, shown, Decision(decision))


def undo(verdict):
    return Verdict(verdict.reviewer, 1, verdict.shown, Decision.UNDO, undoes=verdict.uid)


def states(*log):
    return [outcome.state for outcome in settle(log)]


def accepted(*log):
    return {outcome.accepted for outcome in settle(log)} - {None}


def test_a_persons_latest_verdict_stands():
    assert states(accept("ann"), say("ann", "reject")) == ["rejected"]
    assert states(say("ann", "unsure"), accept("ann")) == ["accepted"]


def test_agreement_settles_and_anything_else_does_not():
    assert states(accept("ann"), accept("bo")) == ["accepted"]
    assert states(say("ann", "reject"), say("bo", "not_event")) == ["not_event"]
    assert states(accept("ann"), say("bo", "reject")) == ["unsettled"]
    assert states(say("ann", "reject"), say("bo", "unsure")) == ["unsettled"]


def test_another_span_or_type_is_a_disagreement():
    assert accepted(accept("ann"), accept("bo", FIRE, OPENED_FIRE)) == set()
    assert accepted(accept("ann"), accept("bo", FIRE, FIRE_AS_DIE)) == set()
    assert accepted(accept("ann"), accept("bo", OPENED_FIRE)) == set()
    assert accepted(say("ann", "not_event"), accept("bo", FIRE_AS_DIE)) == set()


def test_rejecting_one_type_leaves_the_others_open():
    assert accepted(say("ann", "reject"), accept("bo", FIRE_AS_DIE)) == {FIRE_AS_DIE}


def test_choosing_another_type_rejects_the_one_shown():
    [outcome] = settle([accept("ann", FIRE, FIRE_AS_DIE)])
    assert (outcome.accepted, TRIGGERS.rejection(outcome)) == (
        FIRE_AS_DIE,
        Rejection(3, 4, "Attack"),
    )


def test_widening_the_span_rejects_nothing():
    [outcome] = settle([accept("ann", FIRE, OPENED_FIRE)])
    assert (outcome.accepted, TRIGGERS.rejection(outcome)) == (OPENED_FIRE, None)


def test_a_change_of_mind_about_the_word_keeps_the_rejected_type():
    assert states(say("ann", "not_event"), accept("ann", FIRE_AS_DIE)) == ["rejected", "accepted"]


def test_an_adjudication_settles_a_disagreement():
    ruling = replace(accept("cy"), purpose=Purpose.ADJUDICATION)
    assert states(accept("ann", OPENED_FIRE), say("bo", "unsure"), ruling) == ["accepted"]


def test_only_a_verdict_that_is_marked_as_late_leaves_a_ruling_alone():
    """Stored logs have no such marks, and must keep their outcomes."""
    ruling = replace(accept("cy"), purpose=Purpose.ADJUDICATION)
    blind = replace(say("bo", "not_event"), round_id=1)
    assert [x.state for x in settle([ruling, blind], {1: 2})] == ["unsettled"]
    assert settle([ruling, replace(blind, purpose=Purpose.LATE)], {1: 2}) == settle([ruling])


SPANS = st.sampled_from([FIRE, OPENED_FIRE, FIRE_AS_DIE, Trigger(2, 3, "Attack")])
PEOPLE = st.sampled_from(["ann", "bo"])
VERDICTS = st.builds(accept, PEOPLE, SPANS, SPANS) | st.builds(
    say, PEOPLE, st.sampled_from(["reject", "not_event", "unsure"]), SPANS
)


@given(st.lists(VERDICTS, max_size=6), VERDICTS)
def test_an_undo_restores_what_stood_before(log, last):
    assert settle([*log, last, undo(last)]) == settle(log)


@given(st.lists(VERDICTS, max_size=6))
def test_accepted_triggers_of_a_type_never_overlap_or_stand_rejected(log):
    triggers = accepted(*log)
    assert not any(
        a != b and a.type == b.type and a.overlaps(b) for a in triggers for b in triggers
    )
    rejections = {
        (TRIGGERS.rejection(o).start, TRIGGERS.rejection(o).type)
        for o in settle(log)
        if TRIGGERS.rejection(o)
    }
    assert not any({(x.start, x.type), (x.start, None)} & rejections for x in triggers)
