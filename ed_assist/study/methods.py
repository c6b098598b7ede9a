"""The report's paragraph for a paper's methods section, written from the report's figures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ed_assist.jobs.summary import SourceKind
from ed_assist.review.remaining import FEW_DRAWS
from ed_assist.store import study

Report = Mapping[str, Any]
#: The set of the cases that were in no round.
OUTSIDE = "other"
CHANGES = "retyped", "moved", "removed"
LIU = "Liu et al. (2023)"
NING = "Ning et al. (2018)"
#: The BibTeX key of each work that the paragraph can cite.
CITED = {LIU: "liu2023partial", NING: "ning2018partial"}
_ENTRIES = {
    LIU: {
        "title": "Learning with Partial Annotations for Event Detection",
        "author": "Liu, Jian and Sui, Dianbo and Liu, Kang and Liu, Haoyan and Zhao, Zhe",
        "booktitle": "Proceedings of the 61st Annual Meeting of the Association for Computational "
        "Linguistics (Volume 1: Long Papers)",
        "pages": "508--523",
        "year": "2023",
    },
    NING: {
        "title": "Exploiting Partially Annotated Data for Temporal Relation Extraction",
        "author": "Ning, Qiang and Yu, Zhongzhi and Fan, Chuchu and Roth, Dan",
        "booktitle": "Proceedings of the Seventh Joint Conference on Lexical and Computational "
        "Semantics",
        "year": "2018",
    },
}
_ENCODER_USE = {
    "quick": "on the frozen encoder {}",
    "full": "with the encoder {} fine-tuned",
    "prompt": "with the encoder {} fine-tuned on type prompts",
}


def methods_paragraph(report: Report, title: str = "", left_out: int = 0) -> str:
    """A paragraph for a paper's methods section. It says only what the report's figures show.

    `title` is the corpus's, and `left_out` counts the changes that a release's files lack.
    """
    sentences = []
    if report["revision"]:
        sentences += [*_describe_finders(report), *_describe_candidates(report)]
        sentences += [*_describe_review(report), *_describe_result(report)]
        sentences += [*_describe_remaining(report), *_describe_bias(report)]
    else:
        sentences += [*_describe_finders(report), *_describe_audit(report)]
    sentences += _describe_labels(report) if _has_label_review(report) else _describe_flags(report)
    sentences += _describe_links(report["links"])
    if changed := report["labels_of_changed_types"]:
        sentences.append(
            f"We renamed, merged or removed event types, which changed {_count(changed, 'label')}."
        )
    if left_out:
        sentences.append(
            f"The released files lack {left_out:,} of the changes to triggers, which their format "
            "cannot hold."
        )
    if not sentences:
        return "No verdict counts yet, so there is nothing to describe."
    opening = f"We revised {title or 'the corpus'} with ed-assist {report['version']}."
    if not report["original_labels"]:
        opening = (
            f"We began to annotate {title or 'the corpus'}, which had no labels, with ed-assist "
            f"{report['version']}. Only the occurrences described below were judged, so the "
            "annotation is partial."
        )
    return " ".join([opening, *sentences])


def bibtex(report: Report) -> str:
    """The BibTeX entries for the tool, and for the works that the methods paragraph cites."""
    if "version" not in report:  # that of a release from an earlier version
        return ""
    tool = {
        "title": "{ed-assist}: finds the events that a corpus's annotators missed",
        "key": "ed-assist",
        "note": f"Software, version {report['version']}",
    }
    works = [work for work in CITED if work in report["methods"]]
    entries = [(f"@inproceedings{{{CITED[work]}", _ENTRIES[work]) for work in works]
    return "\n".join(
        ",\n".join([head, *(f"  {name} = {{{value}}}" for name, value in fields.items())]) + "\n}\n"
        for head, fields in [*entries, ("@misc{ed-assist", tool)]
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _people(number: int) -> str:
    """A number of people, in words if it is small, since it may start a sentence."""
    words = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    noun = "person" if number == 1 else "people"
    return f"{words[number] if number < len(words) else number} {noun}"


def _joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _splits(names: Sequence[str]) -> str:
    return f"the {_joined(names)} split{'s' * (len(names) > 1)}"


def _describe_finders(report: Report) -> Iterator[str]:
    """Where the suggestions came from, and which labels they depend on."""
    finders, seen = report["suggesting"]["finders"], report["suggesting"]["labels_seen"]
    what = "missed triggers" if report["revision"] else "wrong labels"
    for number, finder in enumerate(finders):
        subject = "Further suggestions" if number else f"Suggestions of {what}"
        yield f"{subject} came from {_source_of(finder)}."
        if finder["kind"] == "trained":
            splits = finder["learned_from"]
            labels = f"the labels of {_splits(splits)}" if splits else "the accepted triggers"
            yield (
                f"The model was trained on {labels}{' alone' * (splits == ['train'])}, with "
                "cross-fitting, so that no sentence was scored by a model trained on it."
            )
    if seen and not any(finder["kind"] == "trained" for finder in finders):
        yield f"They were ranked with the help of the labels of {_splits(seen)}."
    if held_out := [split for split in seen if split != "train"]:
        yield f"The suggestions therefore depend on the {_joined(held_out)} labels."
    if times := report["suggesting"]["retrained"]:
        often = {1: "once", 2: "twice"}.get(times, f"{times:,} times")
        yield f"During the review they were recomputed {often}, to learn from the verdicts so far."


def _source_of(finder: Report) -> str:
    name = finder["name"]
    match finder["kind"]:
        case "trained" | "detector" as kind:
            return (
                f"the trigger localization model of {LIU}, "
                f"{'trained beforehand ' * (kind == 'detector')}"
                f"{_ENCODER_USE[finder['mode']].format(name)} (seed {finder['seed']})"
            )
        case "descriptions":
            return (
                "the similarity of words, under the frozen encoder "
                f"{name}, to the names, and any guidelines and seed words, of the types with few "
                "labels or none"
            )
        case SourceKind.TAGGER:
            return f"the token classifier {name}"
        case SourceKind.PROBABILITIES:
            return "the token probabilities of a model of our own"
    return f"the predictions of the system {name}"


def _describe_candidates(report: Report) -> Iterator[str]:
    voters = {name: kind for round_ in report["rounds"] for name, kind in round_["voters"].items()}
    kinds = Counter(voters.values())
    files, finder = kinds.pop(study.IMPORTED, 0), kinds.pop("localization", 0)
    sources = ["these suggestions"] * finder
    if kinds:
        sources.append(f"{_count(kinds.total(), 'detector')} ({', '.join(kinds)})")
    if files:
        sources.append(f"the predictions of {_count(files, 'other system')}")
    if kinds or files:
        yield f"Candidates for blind review came from {_joined(sources)}."
    if kinds:
        yield (
            "The detectors share one frozen encoder, so they are less independent than separately "
            "trained models."
        )
    fed = {x["name"] for x in report["suggesting"]["finders"] if x["kind"] == SourceKind.SYSTEM}
    if both := sorted(fed & voters.keys()) * finder:
        yield (
            f"These sources are not independent, since the suggestions drew on {_joined(both)} too."
        )
    if len(voters) > 1:
        yield (
            "Candidates that more than half of these sources proposed form the challenge set, and "
            "the rest the control set."
        )
    preferred = "those with the most votes, and then the best-ranked"
    yield from _describe_rounds(report, preferred if len(voters) > 1 else "the best-ranked")


def _describe_rounds(part: Report, preferred: str) -> Iterator[str]:
    """What each round took, and which candidates it `preferred` if it did not take them all."""
    for number, round_ in enumerate(part["rounds"], 1):
        name = f"Blind round {number}" if len(part["rounds"]) > 1 else "A blind round"
        taken = [
            f"{round_['chosen'].get(origin, 0):,} of {n:,} {origin}"
            for origin, n in round_["candidates"].items()
            if n
        ]
        cut = round_["cards"] < sum(round_["candidates"].values())
        yield f"{name} took {_joined(taken)} candidates{f': {preferred}' if cut else ''}."


def _describe_blind_review(part: Report, noun: str, unseen: str) -> Iterator[str]:
    judged = part["judged"]
    if judged["cards"]:
        where = "that round" if len(part["rounds"]) == 1 else "these rounds"
        each = " or ".join(_count(n, "reviewer") for n in judged["reviewers"])
        yield (
            f"In {where}, {_people(len(judged['people']))} judged "
            f"{_count(judged['cards'], noun)}, each assigned to {each}, in random order and "
            f"without seeing {unseen} or anyone else's verdicts."
        )
    if judged["by_too_few"]:
        yield f"Of these, {judged['by_too_few']:,} got fewer verdicts than that."
    judges = [row for row in part["reviewers"] if row["person"] in judged["people"]]
    if checks := sum(row["checks"] for row in judges):
        passed = sum(row["checks_passed"] for row in judges)
        yield (
            f"Of {_count(checks, 'hidden check')} with a known answer, they answered {passed:,} "
            "correctly."
        )


def _describe_review(report: Report) -> Iterator[str]:
    """Who judged the suggested triggers, and how. Agreement follows the review that it is of."""
    blind = report["judged"]["people"]
    agreement = [*_describe_agreement(report, "case")]
    if not report["agreement"]["items"]:
        agreement = ["We did not measure inter-annotator agreement."]
    if blind:
        yield from (*_describe_blind_triggers(report), *agreement, *_describe_open_review(report))
    else:
        yield from (*_describe_open_review(report), *agreement)
    yield from _describe_adjudication(report, "case")
    if len(report["people"]) > max(len(blind), report["coverage"]["people"]):
        yield f"In all, {_people(len(report['people']))} took part."
    if report["unsettled"]:
        yield f"We left out {_count(report['unsettled'], 'uncertain or disputed case')}."


def _describe_blind_triggers(report: Report) -> Iterator[str]:
    yield from _describe_blind_review(report, "candidate", "scores, votes")
    if (judged := report["judged"])["added"]:
        yield (
            f"They also proposed {_count(judged['added'], 'further trigger')} "
            f"({judged['added_by_several']:,} by more than one person), which agreement does not "
            "cover."
        )


def _describe_open_review(report: Report) -> Iterator[str]:
    """What was judged outside rounds: on cards, in groups, and without a suggestion."""
    done = report["coverage"]
    if not (judged := done["cards"] + done["in_groups"]) and not done["not_suggested"]:
        return
    people = _people(done["people"])
    people = f"Outside the rounds, {people}" if report["judged"]["cards"] else people.capitalize()
    others = _count(done["not_suggested"], "occurrence")
    if judged:
        singly = f"{done['cards']:,} of them one at a time and " * bool(done["cards"])
        grouped = f"{done['in_groups']:,}" if singly else "all of them"
        how = f"{singly}{grouped} in groups" if done["in_groups"] else "one at a time"
        yield (
            f"{people} judged {judged:,} of the {_count(done['suggested'], 'word occurrence')} "
            f"suggested in {_splits(done['splits'])}, {how}."
        )
        if done["not_suggested"]:
            yield f"They also judged {others} that they had found themselves."
    else:
        yield f"{people} judged {others} that they had found themselves."
    if done["groups"]:
        yield (
            "In a group, the reviewer read several occurrences in a concordance, marked any "
            "exceptions, and gave one verdict to the rest; "
            f"{_count(done['groups'], 'group')} covered "
            f"{_count(done['group_verdicts'], 'occurrence')}."
        )
    if done["rechecked"]:
        yield (
            f"A random sample of {done['rechecked']:,} of these was later judged again by the same "
            f"reviewer, one at a time, and {done['agreed']:,} got the same verdict."
            + " Where the two differed, the second stands."
            * (done["agreed"] < done["rechecked"])
        )
    if judged:
        yield (
            f"{'That part of the' if report['judged']['cards'] else 'The'} review was not blind, "
            "since the model's suggestions and scores were in view"
            + (
                ", and one verdict was enough to settle a case."
                if len(report["people"]) > 1
                else "."
            )
        )


def _has_label_review(report: Report) -> bool:
    """Whether people did more about the original labels than to flag some."""
    part = report["labels"]
    return bool(part["judged"]["cards"]) or _total(part, "judged") > _flagged(report)


def _describe_labels(report: Report) -> Iterator[str]:
    part = report["labels"]
    judged = _total(part, "judged")
    people = _people(len(part["people"]))
    yield f"To correct wrong labels, {people} judged {_count(judged, 'original label')}."
    has_questions = any(study.Origin.QUESTIONED in x["chosen"] for x in part["rounds"])
    preferred = "the oldest questions, and " * has_questions + "those that the model doubted most"
    yield from _describe_rounds(part, preferred)
    yield from _describe_blind_review(part, "label", "scores, proposed corrections")
    if outside := judged - _total(part, "blind"):
        yield _not_blind(outside, judged, "label")
    yield from _describe_agreement(part, "label", " on whether a label is wrong")
    yield from _describe_adjudication(part, "label")
    if part["unsettled"]:
        yield f"We left {_count(part['unsettled'], 'uncertain or disputed label')} unchanged."
    corrected = [
        f"{sum(row[x] for x in CHANGES):,} of {_count(row['original'], 'label')} in {row['split']} "
        f"({', '.join(f'{row[x]:,} {x}' for x in CHANGES)})"
        for row in part["revision"]
    ]
    yield f"The revision corrects {_joined(corrected)}."
    if _total(part, "retyped") and _total(part, "moved"):
        yield "A label with both a new type and new edges counts as retyped."


def _describe_links(part: Report) -> Iterator[str]:
    if not (judged := _total(part, "judged")):
        return
    yield (
        f"Missing temporal links were suggested by transitivity and by a model after {NING}, and "
        f"{_people(len(part['people']))} judged {judged:,} of them."
    )
    yield from _describe_rounds(part, "those that other links imply, and then the model's best")
    yield from _describe_blind_review(part, "link", "scores, the chains that imply them")
    if outside := judged - _total(part, "blind"):
        yield _not_blind(outside, judged, "link")
    yield from _describe_agreement(part, "link", " on the relation")
    yield from _describe_adjudication(part, "link")
    if part["unsettled"]:
        yield f"We left out {_count(part['unsettled'], 'uncertain or disputed link')}."
    added = [f"{_count(row['added'], 'link')} to {row['split']}" for row in part["revision"]]
    yield f"The revision adds {_joined(added)}."


def _not_blind(outside: int, judged: int, noun: str) -> str:
    which = "This review" if outside == judged else f"The review of {_count(outside, noun)}"
    return f"{which} was not blind, and one person's verdict was enough to settle a {noun}."


def _total(part: Report, column: str) -> int:
    return sum(row[column] for row in part["revision"])


def _describe_agreement(part: Report, noun: str, subject: str = "") -> Iterator[str]:
    agreed = part["agreement"]
    key, name = ("kappa", "Cohen's κ") if agreed["people"] == 2 else ("alpha", "Krippendorff's α")
    if agreed[key] is not None:
        ends = agreed[f"{key}_interval"]
        interval = f" (95% interval {ends[0]:.2f} to {ends[1]:.2f})" if ends else ""
        not_blind = part["judged"]["agreement_not_blind"]
        yield (
            f"Before adjudication, {name}{subject} was {agreed[key]:.2f}{interval}, over "
            f"{_count(agreed['items'], noun)}"
            + (f", {not_blind:,} of them judged outside a blind round." if not_blind else ".")
        )


def _describe_adjudication(part: Report, noun: str) -> Iterator[str]:
    # Someone who works alone and settles their own doubts is no adjudicator.
    if part["adjudicated"] and len(part["people"]) > 1:
        overruled = part["overruled"]
        yield f"Adjudication settled {_count(part['adjudicated'], noun)}" + (
            f", {overruled:,} of them by overruling an earlier outcome." if overruled else "."
        )


def _describe_result(report: Report) -> Iterator[str]:
    added = [
        f"{_count(row['confirmed'], 'trigger')} to {row['split']}"
        + (
            f" ({row['ul_rate']:.1%} of its {row['original']:,} original labels)"
            if row["original"]
            else ""
        )
        for row in report["revision"]
        if row["set"] == "total" and row["confirmed"]
    ]
    removes = _total(report["labels"], "removed") or report["labels_of_changed_types"]
    ending = "" if removes else ", and removes none"
    yield f"The revision adds {_joined(added or ['no trigger'])}{ending}."


def _describe_flags(report: Report) -> Iterator[str]:
    if flagged := _flagged(report):
        yield f"Reviewers flagged {_count(flagged, 'original label')} as possibly wrong."


def _flagged(report: Report) -> int:
    return len({(x["doc"], x["sentence"], x["start"], x["type"]) for x in report["flags"]})


def _describe_remaining(report: Report) -> Iterator[str]:
    whole, sampled = report["queue"], report["coverage"]["queue"]
    # The splits to revise can include some that the corpus lacks.
    queue = whole if whole["left"] and not {*sampled["splits"]} <= {*whole["splits"]} else sampled
    estimated = []
    if queue["drawn"] and (left := queue["left"]):
        sample = f"{_count(queue['drawn'], 'suggestion')} sampled at random"
        holders = f"the unjudged suggestions in {_splits(queue['splits'])}"
        interval = f"{left['low']:,.0f} to {left['high']:,.0f}"
        claim = (
            f"From {sample} and judged, we estimate that {holders} still hold "
            f"{left['estimate']:,.0f} missed triggers (95% interval {interval})"
            if queue["drawn"] >= FEW_DRAWS
            else f"With only {sample}, we can say no more than that {holders} still hold "
            f"{interval} missed triggers (95% interval)"
        )
        estimated.append(f"{claim}; this does not count those that were never suggested.")
    estimated += _describe_audit(report)
    yield from estimated or ["We did not estimate how many missed triggers remain."]
    if whole["goal"] is not None:
        outcome = "was reached" if whole["reached"] else "has not been shown to be reached"
        yield (
            f"Our goal was to find {whole['goal']:.0%} of the missed triggers among the "
            f"suggestions, and it {outcome}."
        )


def _describe_bias(report: Report) -> Iterator[str]:
    voters = {name for round_ in report["rounds"] for name in round_["voters"]}
    if sources := max(len(voters), len(report["suggesting"]["finders"])):
        models = "this model" if sources == 1 else "these models"
        yield (
            f"Because review followed the suggestions, the added triggers are biased toward those "
            f"that {models} can find, and scores on the revised labels may favour similar systems."
        )


def _describe_audit(report: Report) -> Iterator[str]:
    for latest in [latest for latest in report["audits"] if latest["read"]][-1:]:
        low, high = latest["remaining_interval"]
        yield (
            f"In an audit, {latest['read']:,} of the {latest['population']:,} sentences in "
            f"{_splits(latest['splits'])} were drawn at random and read without suggestions. It "
            f"found {_count(latest['found'], 'missed trigger')}, from which we estimate that "
            f"{latest['remaining']:,.0f} remain (95% interval {low:,.0f} to {high:,.0f})."
        )
