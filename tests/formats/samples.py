"""One made-up story in every format, each with the extras that must survive a revision."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
from pyarrow import parquet

from ed_assist.core.corpus import Trigger, sentences_of
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.formats.support.source import Source
from tests.corpora import json_lines, oneie_line

# An emoji and a combining accent come before both triggers.
FIRST = ["😀", "Cafe\u0301", "rebels", "opened", "fire", "."]
SECOND = ["Two", "guards", "died", "there", "."]
ONE, TWO = "😀 Cafe\u0301 rebels opened fire.", "Two guards died there."
TEXT = f"{ONE}\n{TWO}"
TAGS = ["O", "O", "O", "B-Attack", "O", "O"]
NAMES = ["O", "B-Attack", "I-Attack", "B-Die", "I-Die"]
DIED = TriggerEdit(None, Trigger(2, 3, "Die"), 0, 1)
OPENED = {"event_type": "Attack", "trigger": {"start": 3, "end": 4, "text": "opened"}}
ROWS = [["Doc ID", "Text", "Trigger", "Type", "Note"], ["d", ONE, "opened", "Attack", "sure"]]
ROWS += [["d", TWO, None, None, "a, b"]]
STANDOFF = "T2\tAttack 15 21\topened\nE1\tAttack:T2 Agent:T1\n"
REBELS = "T1\tPerson 8 14\trebels\n"
SGM = f"<DOC>\n<DOCID> d </DOCID>\n<TEXT>\n{TEXT}\n</TEXT>\n</DOC>\n"
APF = """<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">
<source_file URI="d.sgm">
<document DOCID="d">
<event ID="d-EV4" TYPE="Attack">
  <event_mention ID="d-EV4-1">
    <anchor><charseq START="21" END="26">opened</charseq></anchor>
  </event_mention>
</event>
</document>
</source_file>
"""
TML = """<?xml version="1.0" ?>
<TimeML>
<DOCID>d</DOCID>
<TEXT>
😀 Cafe\u0301 rebels <EVENT eid="e1" class="Attack">opened</EVENT> fire.
Two guards died <SIGNAL sid="s1">there</SIGNAL>.
</TEXT>
<MAKEINSTANCE eventID="e1" eiid="ei7"/>
</TimeML>
"""
XMI = """<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
    xmlns:custom="http:///webanno/custom.ecore" xmi:version="2.0">
  <custom:Event xmi:id="7" sofa="1" begin="16" end="22" label="Attack" note="sure"/>
  <custom:Person xmi:id="9" sofa="1" begin="9" end="15" role="agent"/>
  <cas:Sofa xmi:id="1" sofaID="_InitialView" sofaString="{}"/>
  <cas:View sofa="1" members="7 9"/>
</xmi:XMI>
""".format(TEXT.replace("\n", "&#10;"))
CAS = {
    "%TYPES": {},
    "%FEATURE_STRUCTURES": [
        {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": TEXT},
        {"%ID": 4, "%TYPE": "my.Span", "@sofa": 1, "begin": 16, "end": 22, "kind": "Attack"},
    ],
    "%VIEWS": {"_InitialView": {"%SOFA": 1, "%MEMBERS": [4]}},
}


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value
#T_SP=webanno.custom.Event|label|ROLE_webanno.custom.Event:agent_webanno.custom.Link|uima.tcas.Annotation


#Text=😀 Cafe\u0301 rebels opened fire.
1-1\t0-2\t😀\t_\t_\t_\t_\t
1-2\t3-8\tCafe\u0301\t_\t_\t_\t_\t
1-3\t9-15\trebels\tPER[3]\t_\t_\t_\t
1-4\t16-22\topened\t_\tAttack\tagent\t1-3[3]\t
1-5\t23-27\tfire\t_\t_\t_\t_\t
1-6\t27-28\t.\t_\t_\t_\t_\t

#Text=Two guards died there.
2-1\t29-32\tTwo\t_\t_\t_\t_\t
2-2\t33-39\tguards\t_\t_\t_\t_\t
2-3\t40-44\tdied\t_\t_\t_\t_\t
2-4\t45-50\tthere\t_\t_\t_\t_\t
2-5\t50-51\t.\t_\t_\t_\t_\t
"""
SPAN = {"start": 15, "end": 21, "text": "opened", "labels": ["Attack"]}
FLAT_ROW = {"annotation_id": 3, "ev": [SPAN], "id": 1, "lead_time": 2.5, "story": TEXT}
WORD_ROWS = [[1, *each] for each in zip(FIRST, TAGS, strict=True)] + [[2, x, "O"] for x in SECOND]


def labelled(text, kind, **value):
    """A Label Studio export of one task, with one span of this kind."""
    result = {"from_name": "ev", "to_name": "story", "type": kind}
    result["value"] = {"text": "opened", kind: ["Attack"], **value}
    return indented([{"id": 1, "data": {"story": text}, "annotations": [{"result": [result]}]}])


def as_csv(*rows):
    text = io.StringIO()
    cells = ([json.dumps(x) if isinstance(x, list) else x for x in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def task(start, **fields):
    value = {"start": start, "end": start + 6, "text": "opened", "labels": ["Attack"]}
    result = [
        {"id": "a", "from_name": "ev", "to_name": "story", "type": "labels", "value": value},
        {"type": "choices", "value": {"choices": ["news"]}},
    ]
    return {"id": 1, "data": {"story": TEXT}, "annotations": [{"result": result}], **fields}


def workbook(*sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def hugging_face_parquet():
    features = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
    table = pa.table(
        {"id": [7, 8], "tokens": [FIRST, SECOND], "ner_tags": [[0, 0, 0, 1, 0, 0], [0] * 5]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    saved = io.BytesIO()
    parquet.write_table(table, saved)
    return saved.getvalue()


def as_bytes(samples):
    return {
        key: {name: x.encode() if isinstance(x, str) else x for name, x in files.items()}
        for key, files in samples.items()
    }


def indented(value):
    return json.dumps(value, indent=2) + "\n"


#: The format's name comes first in each key.
SAMPLES = {
    "oneie": {
        "d.jsonl": json_lines(
            oneie_line(" ".join(FIRST), (3, 4, "Attack")), oneie_line(" ".join(SECOND), number=1)
        )
    },
    "maven": {
        "d.jsonl": json_lines(
            {
                "content": [{"tokens": FIRST}, {"tokens": SECOND}],
                "events": [{"type": "Attack", "mention": [{"sent_id": 0, "offset": [3, 4]}]}],
            }
        )
    },
    "maven-ere": {
        "d.jsonl": json_lines(
            {
                "tokens": [FIRST, SECOND],
                "events": [{"type": "Attack", "mention": [{"sent_id": 0, "offset": [3, 4]}]}],
                "causal_relations": {"CAUSE": []},
            }
        )
    },
    "rams": {
        "d.jsonlines": json_lines(
            {
                "doc_key": "d",
                "sentences": [FIRST, SECOND],
                "evt_triggers": [[3, 3, [["Attack", 1.0]]]],
                "gold_evt_links": [[[3, 3], [2, 2], "attacker"]],
            }
        )
    },
    "dygie spans": {
        "d.json": json_lines(
            {"doc_key": "d", "sentences": [FIRST, SECOND], "events": [[[[3, 3, "Attack"]]], []]}
        )
    },
    "webanno": {"d.tsv": WEBANNO},
    "conll ids": {
        "d.conll": "".join(
            f"s{sentence} {at} {word} {tag.replace('B-Attack', 'Attack-B')} O\n"
            for at, (sentence, word, tag) in enumerate(WORD_ROWS)
        )
    },
    "label-studio json-min": {"d.json": indented([FLAT_ROW])},
    "label-studio csv": {"d.csv": as_csv(FLAT_ROW, FLAT_ROW.values())},
    "label-studio html": {
        "d.json": labelled(
            f"<p>{ONE}</p><p>Two <b>guards</b> died there&#46;</p>",
            "hypertextlabels",
            start="/p[1]/text()[1]",
            end="/p[1]/text()[1]",
            startOffset=15,
            endOffset=21,
        )
    },
    "label-studio paragraphs": {
        "d.json": labelled(
            [{"author": "A", "text": ONE}, {"author": "B", "text": TWO}],
            "paragraphlabels",
            start="0",
            end="0",
            startOffset=15,
            endOffset=21,
        )
    },
    "label-studio taxonomy": {
        "d.json": labelled(TEXT, "taxonomy", start=15, end=21, taxonomy=[["Conflict", "Attack"]])
    },
    "doccano data": {"d.jsonl": json_lines({"data": TEXT, "label": [[16, 22, "Attack"]]})},
    "table word rows": {"d.csv": as_csv(["Sentence #", "Word", "Tag"], *WORD_ROWS)},
    "ace-json": {
        "d.json": indented(
            [
                {"words": FIRST, "golden-event-mentions": [OPENED], "parse": "(S)"},
                {"words": SECOND, "golden-event-mentions": []},
            ]
        )
    },
    "wikievents": {
        "d.jsonl": json_lines(
            {
                "doc_id": "d",
                "tokens": FIRST + SECOND,
                "sentences": [[[[x, 0, 0] for x in each], ""] for each in (FIRST, SECOND)],
                "event_mentions": [{"id": "d-E0", **OPENED}],
            }
        )
    },
    "dygie": {
        "d.json": json_lines(
            {
                "doc_key": "d",
                "sentences": [FIRST, SECOND],
                "events": [[[[3, "Attack"], [2, 2, "Agent"]]], []],
            }
        )
    },
    "brat": {"d.txt": TEXT, "d.ann": REBELS + STANDOFF + "#1\tAnnotatorNotes T2\tsure\n"},
    "brat spans": {"d.txt": TEXT, "d.ann": "T5\tAttack 15 21\topened\n"},
    "bionlp": {"d.txt": TEXT, "d.a1": REBELS + "T9\tPerson 32 38\tguards\n", "d.a2": STANDOFF},
    "conll": {
        "d.conll": "-DOCSTART-\t-X-\tO\n\n# a comment\n"
        + "".join(f"{token}\tX\t{tag}\n" for token, tag in zip(FIRST, TAGS, strict=True))
        + "\n"
        + "".join(f"{token}\tX\tO\n" for token in SECOND)
    },
    "ace-apf": {"d.sgm": SGM, "d.apf.xml": APF},
    "label-studio": {"d.json": indented([task(15, predictions=task(0)["annotations"])])},
    "label-studio utf-16": {"d.json": indented([task(16)])},
    "doccano": {"d.jsonl": json_lines({"text": TEXT, "label": [[15, 21, "Attack"]], "meta": {}})},
    "doccano entities": {
        "d.jsonl": json_lines(
            {
                "text": TEXT,
                "entities": [{"id": 4, "label": "Attack", "start_offset": 14, "end_offset": 22}],
            }
        )
    },
    "prodigy": {
        "d.jsonl": json_lines(
            {
                "text": TEXT,
                "tokens": [
                    {"text": token, "start": start, "end": start + len(token)}
                    for token, start in zip(
                        FIRST + SECOND, [0, 2, 8, 15, 22, 26, 28, 32, 39, 44, 49], strict=True
                    )
                ],
                "spans": [
                    {"start": 15, "end": 21, "token_start": 3, "token_end": 3, "label": "Attack"}
                ],
                "answer": "accept",
            }
        )
    },
    "uima": {"d.xmi": XMI, "TypeSystem.xml": "<typeSystemDescription/>\n"},
    "uima json": {"d.json": indented(CAS)},
    "timeml": {"d.tml": TML},
    "table json": {
        "d.jsonl": json_lines(
            {"tokens": FIRST, "tags": TAGS}, {"tokens": SECOND, "tags": ["O"] * 5}
        )
    },
    "table lists": {"d.csv": f'tokens,tags\n"{FIRST}","{TAGS}"\n"{SECOND}","{["O"] * 5}"\n'},
    "table words": {
        "d.tsv": f"words\tlabels\n{' '.join(FIRST)}\t{' '.join(TAGS)}\n"
        f"{' '.join(SECOND)}\tO O O O O\n"
    },
    "table rows": {
        "d.csv": f'Our events;;\n\ndoc;text;trigger;type\nd;{ONE};opened;Attack\n;;;\n"d";{TWO};;\n'
    },
    "table doccano": {
        "d.csv": f'end_offset,id,label,start_offset,text,user\n21,4,Attack,15,"{TEXT}",1\n'
    },
    "table xlsx": {"d.xlsx": workbook([["Our events"], [], *ROWS])},
    "table parquet": {"d.parquet": hugging_face_parquet()},
    "text": {"d.txt": TEXT},
}
SAMPLES = as_bytes(SAMPLES)
BINARY = ("table xlsx", "table parquet")


def read(files, format=None):
    """The one corpus file that these, by name, make up."""
    sources = [Source(name, x.encode() if isinstance(x, str) else x) for name, x in files.items()]
    [file] = read_uploads(sources, format)
    return file


def comparable(files):
    """Files by name, with a workbook's documents for its bytes, which hold the time of saving."""
    return {
        name: read({name: data}).documents if name.endswith(".xlsx") else data
        for name, data in files.items()
    }


def files_of(source):
    return {each.name: each.data for each in (source, *source.companions, *source.shared)}


def adding(document, sentence, trigger):
    return TriggerEdit(None, trigger, document, sentence)


def revise(file, *edits):
    """The revised files by name, and the reason for each edit that was left out."""
    revision = Revision(file.source, edits, dict(enumerate(file.documents)))
    [source] = FORMATS[file.format].revise([revision])
    return files_of(source), revision.left_out


def triggers(file):
    return sorted(
        (sentence.text(each.start, each.end), each.type)
        for sentence in sentences_of(file.documents)
        for each in sentence.triggers
    )


def tokens(file):
    return [list(sentence.tokens) for sentence in sentences_of(file.documents)]


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
