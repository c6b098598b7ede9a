import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.jobs import scan_results
from ed_assist.models.triggers.doubts import Doubt
from ed_assist.review.labels import all_sentences
from tests.corpora import json_lines, oneie_line


def test_a_scan_doubts_every_label_and_all_its_proposals_can_be_accepted(project):
    stored = list(all_sentences(project.database))
    doubts = project.suggestions(kind="label")
    assert len(doubts) == sum(len(set(x.sentence.triggers)) for x in stored)
    assert doubts[0].score > 0.5 > doubts[len(doubts) // 2].score
    project.decide([(x.id, "accept") for x in doubts], reviewer="script")
    assert project.suggestions(kind="label") == []
    assert f"with {len(doubts)} of the labels corrected" in str(
        project.scan(settings={"min_steps": 1})
    )


@pytest.mark.on_both
def test_a_rescan_keeps_ids_and_replaces_proposals(empty_project, tmp_path):
    line = oneie_line("38 injured and 2 dead", (1, 2, "Die"), (4, 5, "Die"))
    (file := tmp_path / "dev.jsonl").write_bytes(json_lines(line))
    empty_project.import_files(file)

    def stored(*corrections):
        doubts = [Doubt(0, x, LabelEvidence(0.5, 0.5)) for x in corrections]
        sentences = list(all_sentences(empty_project.database))
        scan_results._store_doubts(empty_project.database, sentences, doubts, batch_size=1)
        return [(x.id, x.proposed) for x in empty_project.suggestions(kind="label")]

    injured, dead, wider = Trigger(1, 2, "Die"), Trigger(4, 5, "Die"), Trigger(3, 5, "Die")
    _, (dead_id, _) = stored(Correction(injured, None), Correction(dead, None))
    assert stored(Correction(dead, wider)) == [(dead_id, wider)]
