"""The part of Overview that says how many misses are left, what they cost, and when to stop."""

import streamlit as st

from ed_assist.project import Project
from ed_assist.review.estimator import Left
from ed_assist.review.remaining import FEW_DRAWS, SPACING, Outlook
from ed_assist.review.status import NEXT_MISSES, Forecast, ReviewStatus
from ed_assist.study.tables import figure
from ed_assist.web.widgets import headline, notice

GOALS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def in_words(left: Left | None) -> str:
    """An estimate with its interval, or a dash."""
    return figure(left.estimate, ",.0f", (left.low, left.high)) if left else "–"


def show(project: Project, counts: ReviewStatus) -> None:
    outlook, left = counts.outlook, counts.outlook.left
    if left and left.low < 1 and left.high >= counts.cards_left and outlook.drawn < FEW_DRAWS:
        left = None  # an interval from no card to every card says nothing yet
    if left is None or not counts.cards_left:
        headline(f"{counts.cards_left:,}", "card" if counts.cards_left == 1 else "cards")
    elif outlook.drawn < FEW_DRAWS:
        headline(f"{left.low:,.0f} to {left.high:,.0f}", "misses in the queue")
    else:
        headline(f"{left.estimate:,.0f}", "misses in the queue", before="about")
    if counts.cards_left:
        st.text(_estimate_text(left, outlook.drawn))
    if upcoming := project.queue.forecast(list(counts.revised)):
        st.text(_cost_text(upcoming))
    if outlook.goal is not None:
        notice(_goal_text(outlook, outlook.goal), "success" if outlook.reached else "info")
    _choose_goal(project, outlook.goal)


def _estimate_text(left: Left | None, drawn: int) -> str:
    if left is None:
        return (
            "Most are unlikely, and nobody needs to finish them. While Review is filtered by split "
            f"at most, it draws one card in {SPACING} at random. Those verdicts will tell how many "
            "misses are left."
        )
    basis = f"Random cards that it rests on: {drawn:,}."
    if drawn < FEW_DRAWS:
        return f"That is a 95% interval, which narrows as you review. {basis}"
    return f"The 95% interval is {left.low:,.0f} to {left.high:,.0f}. {basis}"


def _cost_text(upcoming: Forecast) -> str:
    text = f"About {upcoming.misses:.0f} of the best {upcoming.cards} cards will be misses."
    if upcoming.cards_for_ten is None:
        return f"{text} The whole queue is not expected to hold {NEXT_MISSES} more."
    text += f" The next {NEXT_MISSES} misses will take about {upcoming.cards_for_ten:,} cards"
    if (minutes := upcoming.minutes_for_ten) is None:
        return f"{text}."
    time = "under a minute" if minutes < 1 else f"{minutes:,.0f} min"
    return f"{text}, or {time} at the recent pace."


def _goal_text(outlook: Outlook, goal: float) -> str:
    if outlook.reached:
        return f"The goal is reached: with confidence, {goal:.0%} of the queue's misses are found."
    if outlook.left is None or not outlook.found:
        return f"The goal of {goal:.0%} is not reached yet."
    share = outlook.found / (outlook.found + outlook.left.estimate)
    if share < goal:
        return f"About {share:.0%} of the queue's misses are found, of a goal of {goal:.0%}."
    return (
        f"The goal of {goal:.0%} may be reached, but that is not yet sure. Review now draws every "
        "other card at random, to find out."
    )


def _choose_goal(project: Project, goal: float | None) -> None:
    options = [None, *GOALS]
    chosen = st.selectbox(
        "Goal",
        options,
        options.index(goal),
        format_func=lambda x: "None" if x is None else f"Find {x:.0%} of the queue's misses",
        placeholder="None",
    )
    if chosen != goal:
        project.queue.set_goal(chosen)
        st.rerun()
