"""What a project's lead should do next, as Overview advises it."""

from dataclasses import dataclass

from ed_assist.review.status import (
    DRY_RATE,
    EARLY_CARDS,
    OUTDATED_SCAN,
    PARTIAL_SCAN,
    RECENT,
    RETRAIN_AFTER,
    ReviewStatus,
)

#: Words is advised when half of this many of the latest verdicts repeat an earlier one.
LATEST_VERDICTS = 20
_EXPORT = "Export the revised corpus, or make a release to publish."


@dataclass(frozen=True)
class NextStep:
    advice: str
    page: str  # the name of the page where it is done


def next_step(
    status: ReviewStatus, *, is_scanning: bool = False, retrains_itself: bool = False
) -> NextStep:
    """The next step of the study if it has had a round, and otherwise of the review."""
    if status.rounds and not status.provisional:
        return _in_study(status)
    return _before_review(status, is_scanning=is_scanning) or _in_review(
        status, is_scanning=is_scanning, retrains_itself=retrains_itself
    )


def _in_study(status: ReviewStatus) -> NextStep:
    if any(round_.closed_at is None for round_ in status.rounds):
        return NextStep("A round is open. Close it when it is judged.", "rounds")
    if status.unsettled:
        return NextStep("Conflicts are waiting for an adjudicator.", "adjudicate")
    if not status.audited:
        return NextStep("Open another round, or audit what is still missing.", "audit")
    return NextStep("Make a release, and take its report.", "releases")


def _before_review(status: ReviewStatus, *, is_scanning: bool) -> NextStep | None:
    """What the project needs before it has a queue to review, or None if it has one."""
    if not status.splits:
        return NextStep("This project has no corpus yet.", "corpus")
    if not status.revised:
        return NextStep("The splits to revise have no documents. Choose others.", "corpus")
    if status.scanned and not status.outdated:
        return None
    if is_scanning and status.provisional and status.cards_left:
        return NextStep(EARLY_CARDS, "review")
    if is_scanning:
        return NextStep("The scan is running. Its suggestions will appear on Review.", "train")
    if status.provisional:
        return NextStep(PARTIAL_SCAN, "train")
    if not status.has_types:
        return NextStep(
            "The corpus has no labels. Name the event types to look for, each with a line of "
            "guideline. That is enough for a first scan.",
            "event_types",
        )
    if status.outdated:
        return NextStep(OUTDATED_SCAN, "train")
    if not status.labels:
        return NextStep("Scan the corpus for triggers of your event types.", "train")
    return NextStep("Scan the corpus for triggers that its labels miss.", "train")


def _in_review(status: ReviewStatus, *, is_scanning: bool, retrains_itself: bool) -> NextStep:
    unlearned, rate = status.recent.not_yet_learned, status.recent.recent_rate
    if status.outlook.reached:
        return NextStep(f"The goal is reached. {_EXPORT}", "export")
    is_behind = unlearned >= RETRAIN_AFTER and not retrains_itself
    # Once the queue has run out, even a few verdicts may bring up new words.
    if (is_behind or (unlearned and not status.cards_left)) and not is_scanning:
        return NextStep(
            f"Verdicts that the model has not learned from: {unlearned:,}. Retrain to improve "
            "the queue. Review can go on meanwhile.",
            "train",
        )
    if not status.cards_left and not status.revised_outcomes:
        return NextStep(
            "The scan suggested nothing here. Label a few triggers on Read, and then retrain.",
            "read",
        )
    if not status.cards_left:
        return NextStep(f"Every card has been decided. {_EXPORT}", "export")
    if status.outlook.goal is None and rate is not None and rate < DRY_RATE:
        return NextStep(
            f"Fewer than {DRY_RATE:.0%} of the last {RECENT} cards were accepted, so going on "
            f"finds little. {_EXPORT}",
            "export",
        )
    if 2 * (repeats := _repeats(status)) >= LATEST_VERDICTS:
        return NextStep(
            f"{repeats} of the last {LATEST_VERDICTS} verdicts repeated an earlier one on the same "
            "word. On Words, one key judges many uses of a word.",
            "words",
        )
    return NextStep("Suggestions are waiting, the likeliest first.", "review")


def _repeats(status: ReviewStatus) -> int:
    """How many of the latest verdicts on cards gave a word an answer that it had before."""
    on_cards = (x for x in status.revised_outcomes if not x.verdict.group_uid)
    answers = [(x.word, x.state, x.accepted and x.accepted.type) for x in on_cards]
    earlier, latest = set(answers[:-LATEST_VERDICTS]), answers[-LATEST_VERDICTS:]
    return len(latest) - len(set(latest) - earlier)
