"""The job that suggests temporal links."""

import time
from collections.abc import Sequence
from typing import Any

from ed_assist.core.evidence import LinkEvidence
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import LinkedDocument
from ed_assist.core.verdict import State
from ed_assist.encoding.encoder import Encoder
from ed_assist.formats.support.loading import some_of
from ed_assist.models.links import suggesting
from ed_assist.models.links.features import PairFeatures, pair_features
from ed_assist.review import link_documents
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import Workers
from ed_assist.store import suggestions, verdicts
from ed_assist.store.database import Database

ONLY_IMPLIED = "Only implied links are suggested in"


def run_links(
    database: Database, arguments: dict[str, Any], progress: Progress, workers: Workers
) -> str:
    started = time.monotonic()
    with database.read() as connection:
        settled = sum(
            x.state is not State.UNSETTLED for x in verdicts.outcomes_of(connection, LINKS)
        )
    documents = link_documents.all_revised(database)

    def described(chosen: Sequence[LinkedDocument]) -> list[PairFeatures]:
        stretch = progress.part(0, 0.3, "Reading the text")
        return pair_features(
            chosen, Encoder(arguments["encoder"]), database.cache, stretch, workers
        )

    seconds = arguments["seconds"]
    scan = suggesting.suggest([*documents.values()], described, progress.part(0.3, 1), seconds)
    progress(1)  # the last moment at which it can be cancelled
    suggested = [
        (linkable.sentence_ids[x.link.first[0]], x.link, LinkEvidence(x.confidence, x.implied))
        for linkable, document in documents.items()
        for x in scan.suggestions[document]
    ]
    with database.write() as connection:
        suggestions.replace_current(connection, LINKS, suggested)
    implied = [link.implied for links in scan.suggestions.values() for link in links]
    full = sum(document.is_full for document in documents.values())
    new = sum(x.is_new for document in documents.values() for x in document.events.values())
    lines = [
        f"Links suggested in {time.monotonic() - started:.0f} s: {sum(implied):,} implied and "
        f"{implied.count(False):,} predicted. Fully annotated documents: {full:,} of "
        f"{len(documents):,}. Verdicts used: {settled:,} on links, {new:,} on new triggers."
    ]
    if not full:
        lines.append(
            "With no fully annotated document, there is nothing to learn from which pairs have no "
            "clear order, so nothing is predicted. A few, in which every nearby pair has been "
            "judged, would add predicted links and a confidence for each."
        )
    if scan.crowded:
        lines.append(
            f"{ONLY_IMPLIED} {some_of(scan.crowded)}, where two neighbouring sentences have over "
            f"{suggesting.MAX_NEARBY_EVENTS} events. Check how the text is split into sentences."
        )
    if scan.out_of_time:
        lines.append(
            f"{ONLY_IMPLIED} {some_of(scan.out_of_time)}: the solver ran out of its {seconds:g} s "
            "there. Mend the contradictions, or scan with more seconds from the command line."
        )
    return "\n".join(lines)
