import json

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.transfer import entities
from tests.corpora import json_lines, oneie_line

FIRST, SECOND = ["Rebels", "fired", "."], ["Two", "guards", "died", "."]
TEXT = "Rebels  fired.\nTwo guards died."
MALFORMED = [None, {"start": "0"}, {"start": 90, "end": 91}, [0], {"start": 1, "end": 1}]
STANDOFF = "T1\tORG 0 6\tRebels\nT2\tPER 15 25\tTwo guards\n"
EVENT = "T3\tDie 26 30\tdied\nE1\tDie:T3 Victim:T2\n"
APF = """<source_file><document DOCID="d">
<entity TYPE="ORG"><entity_mention><extent>
<charseq START="0" END="5">Rebels</charseq></extent></entity_mention></entity>
<entity TYPE="PER"><entity_mention><extent>
<charseq START="15" END="24">Two guards</charseq></extent></entity_mention></entity>
</document></source_file>"""


def mention(start, end, name, field="entity_type"):
    return {"start": start, "end": end, field: name}


FILES = {
    "oneie": {
        "a.jsonl": json_lines(
            oneie_line(" ".join(FIRST), entity_mentions=[mention(0, 1, "ORG")]),
            oneie_line(
                " ".join(SECOND), number=1, entity_mentions=[mention(0, 2, "PER"), *MALFORMED]
            ),
        )
    },
    "ace-json": {
        "a.json": json.dumps(
            [
                {"words": words, "golden-event-mentions": [], "golden-entity-mentions": [entity]}
                for words, entity in [
                    (FIRST, mention(0, 1, "ORG", "entity-type")),
                    (SECOND, mention(0, 2, "PER", "entity-type")),
                ]
            ]
        )
    },
    "wikievents": {
        "a.jsonl": json_lines(
            {
                "tokens": FIRST + SECOND,
                "sentences": [[FIRST, ""], [SECOND, ""]],
                "event_mentions": [],
                "entity_mentions": [mention(3, 5, "PER"), mention(0, 1, "ORG"), *MALFORMED],
            }
        )
    },
    "dygie": {
        "a.jsonl": json_lines(
            {
                "doc_key": "d",
                "sentences": [FIRST, SECOND],
                "ner": [[[0, 0, "ORG"]], [[3, 4, "PER"], *MALFORMED]],
            }
        )
    },
    "brat": {"a.txt": TEXT, "a.ann": STANDOFF + EVENT},
    "bionlp": {"a.txt": TEXT, "a.a1": STANDOFF, "a.a2": EVENT},
    "ace-apf": {"a.sgm": f"<DOC>{TEXT}</DOC>", "a.apf.xml": APF},
}


def in_source(project, folder, files, sentence_ids=(1, 2)):
    (folder := folder / "corpus").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    project.import_files(folder)
    return [entities.of_sentence(project.database, x) for x in sentence_ids]


@pytest.mark.parametrize("name", entities.READERS)
def test_each_sentence_has_its_own_entities(empty_project, tmp_path, name):
    first, second = in_source(empty_project, tmp_path, FILES[name])
    assert (first.entities, second.entities) == ([("Rebels", "ORG")], [("Two guards", "PER")])


def test_a_labels_arguments_are_listed(empty_project, tmp_path):
    first, second = in_source(empty_project, tmp_path, FILES["brat"])
    [(label, lines)] = second.arguments
    assert (first.arguments, label) == ([], Trigger(2, 3, "Die"))
    assert 'argument Victim "Two guards"' in lines


def test_a_format_whose_entities_are_not_read_says_so(empty_project, tmp_path):
    [found] = in_source(empty_project, tmp_path, {"a.conll": "Rebels\tO\nfired\tB-Attack\n"}, [1])
    assert found.entities is None
