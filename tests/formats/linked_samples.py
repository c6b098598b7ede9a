"""The story of `samples.py` with three triggers, and with all that can refer to one.

"opened" and "fire" are attacks, which corefer where the format can say so. They cause "died".
"""

import json
import re

from tests.corpora import json_lines
from tests.formats.samples import FIRST, REBELS, SECOND, SGM, TEXT, as_bytes, as_csv, indented

#: Each trigger's id, words, type and first character.
SPANS = [(1, "opened", "Attack", 15), (2, "fire", "Attack", 22), (3, "died", "Die", 39)]


def mention(name, start, kind, tokens):
    trigger = {"start": start, "end": start + 1, "text": tokens[start]}
    return {"id": name, "event_type": kind, "trigger": trigger, "arguments": [{"role": "Agent"}]}


def maven_mention(name, sentence, start):
    word = [FIRST, SECOND][sentence][start]
    return {"id": name, "trigger_word": word, "sent_id": sentence, "offset": [start, start + 1]}


MAVEN_EVENTS = [
    {
        "id": "EV1",
        "type": "Attack",
        "type_id": 1,
        "mention": [maven_mention("m1", 0, 3), maven_mention("m2", 0, 4)],
    },
    {"id": "EV2", "type": "Die", "type_id": 2, "mention": [maven_mention("m3", 1, 2)]},
]
EVENTS = """T2\tAttack 15 21\topened
T3\tAttack 22 26\tfire
T4\tDie 39 43\tdied
E1\tAttack:T2 Agent:T1
E2\tAttack:T3
E3\tDie:T4 Cause:E1 Agent:T1
A1\tNegation E1
R1\tBefore Arg1:E1 Arg2:E3
#1\tAnnotatorNotes R1\tas in T4
*\tEquiv E1 E2
"""
APF = """<?xml version="1.0"?>
<source_file URI="d.sgm">
<document DOCID="d">
<entity ID="d-E1"><entity_mention ID="d-E1-1"/></entity>
<event ID="d-EV1" TYPE="Attack" TENSE="Past">
  <event_argument REFID="d-E1" ROLE="Attacker"/>
  <event_mention ID="d-EV1-1">
    <extent><charseq START="14" END="26">rebels opened</charseq></extent>
    <anchor><charseq START="21" END="26">opened</charseq></anchor>
    <event_mention_argument REFID="d-E1-1" ROLE="Attacker"/>
  </event_mention>
  <event_mention ID="d-EV1-2">
    <anchor><charseq START="28" END="31">fire</charseq></anchor>
  </event_mention>
</event>
<event ID="d-EV2" TYPE="Die">
  <event_mention ID="d-EV2-1">
    <anchor><charseq START="45" END="48">died</charseq></anchor>
  </event_mention>
</event>
</document>
</source_file>
"""
TML = """<?xml version="1.0" ?>
<TimeML>
<DOCID>d</DOCID>
<TEXT>
😀 Cafe\u0301 rebels <EVENT eid="e1" class="Attack" stem='open'>opened</EVENT> \
<EVENT eid="e2" class="Attack">fire</EVENT>.
Two guards <EVENT eid="e3" class="Die">died</EVENT> \
<TIMEX3 tid="t1" anchorTimeID="ei3">there</TIMEX3>.
</TEXT>
<MAKEINSTANCE eventID="e1" eiid="ei1" tense="PAST"/>
<MAKEINSTANCE eventID="e2" eiid="ei2"/>
<MAKEINSTANCE eventID="e3" eiid="ei3"/>
<TLINK lid="l1" relType="AFTER" eventInstanceID="ei3" relatedToEventInstance="ei1"/>
<TLINK lid="l2" relType="IS_INCLUDED" eventInstanceID="ei3" relatedToTime="t1"/>
<ALINK lid="l3" relType="INITIATES" eventInstanceID="ei1" relatedToEventInstance="ei2"/>
</TimeML>
"""
XMI = """<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
    xmlns:custom="http:///webanno/custom.ecore" xmi:version="2.0">
  <custom:Event xmi:id="11" sofa="1" begin="16" end="22" label="Attack" score="13"/>
  <custom:Event xmi:id="12" sofa="1" begin="23" end="27" label="Attack" score="5"/>
  <custom:Event xmi:id="13" sofa="1" begin="40" end="44" label="Die" slots="21 22"/>
  <custom:Link xmi:id="21" role="cause" target="11"/>
  <custom:Link xmi:id="22" role="means" target="12"/>
  <custom:Order xmi:id="31" sofa="1" begin="40" end="44" Governor="11" Dependent="13"/>
  <cas:Sofa xmi:id="1" sofaID="_InitialView" sofaString="{}"/>
  <cas:View sofa="1" members="11 12 13 31"/>
</xmi:XMI>
""".format(TEXT.replace("\n", "&#10;"))
CAS = {
    "%FEATURE_STRUCTURES": [
        {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": TEXT},
        *(
            {
                "%ID": 10 + n,
                "%TYPE": "my.Event",
                "@sofa": 1,
                "begin": at + 1,
                "end": at + 1 + len(word),
                "label": kind,
            }
            | ({"@slots": 20, "@cause": 11} if kind == "Die" else {})
            for n, word, kind, at in SPANS
        ),
        {"%ID": 20, "%TYPE": "uima.cas.FSArray", "%ELEMENTS": [21]},
        {"%ID": 21, "%TYPE": "my.Link", "role": "means", "@target": 12},
        {
            "%ID": 31,
            "%TYPE": "my.Order",
            "@sofa": 1,
            "begin": 40,
            "end": 44,
            "@Governor": 11,
            "@Dependent": 13,
        },
    ],
    "%VIEWS": {"_InitialView": {"%SOFA": 1, "%MEMBERS": [11, 12, 13, 31]}},
}
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=webanno.custom.Event|label|ROLE_webanno.custom.Event:cause_webanno.custom.Link|webanno.custom.Event
#T_RL=webanno.custom.Order|value|BT_webanno.custom.Event


#Text=😀 Cafe\u0301 rebels opened fire.
1-1\t0-2\t😀\t_\t_\t_\t_\t_\t
1-2\t3-8\tCafe\u0301\t_\t_\t_\t_\t_\t
1-3\t9-15\trebels\t_\t_\t_\t_\t_\t
1-4\t16-22\topened\tAttack\t_\t*\t_\t_\t
1-5\t23-27\tfire\tAttack[2]\t_[2]\t*\t_\t_\t
1-6\t27-28\t.\t_\t_\t_\t_\t_\t

#Text=Two guards died there.
2-1\t29-32\tTwo\t_\t_\t_\t_\t_\t
2-2\t33-39\tguards\t_\t_\t_\t_\t_\t
2-3\t40-44\tdied\tDie\tcause;means\t1-4;1-5[2]\tbefore\t1-4\t
2-4\t45-50\tthere\t_\t_\t_\t_\t_\t
2-5\t50-51\t.\t_\t_\t_\t_\t_\t
"""
VALUES = [
    {"start": at, "end": at + len(word), "text": word, "labels": [kind]}
    for _, word, kind, at in SPANS
]
RESULTS = [
    *(
        {
            "id": f"r{n}",
            "from_name": value["labels"][0],
            "to_name": "story",
            "type": "labels",
            "value": value,
        }
        for n, value in enumerate(VALUES, 1)
    ),
    {"id": "r1", "type": "choices", "value": {"start": 15, "end": 21, "choices": ["sure"]}},
    {"type": "relation", "from_id": "r1", "to_id": "r3"},
]
FLAT_ROW = {"annotation_id": 3, "id": 1, "lead_time": 2.5, "story": TEXT}
FLAT_ROW |= {"attacks": VALUES[:2], "deaths": VALUES[2:]}
PRODIGY_SPANS = [{"start": at, "end": at + len(word), "label": kind} for _, word, kind, at in SPANS]

#: The format's name comes first in each key.
LINKED = {
    "oneie linked": {
        "d.jsonl": json_lines(
            {
                "doc_id": "d",
                "tokens": FIRST,
                "event_mentions": [
                    mention("m1", 3, "Attack", FIRST),
                    mention("m2", 4, "Attack", FIRST),
                ],
            },
            {"doc_id": "d", "tokens": SECOND, "event_mentions": [mention("m3", 2, "Die", SECOND)]},
        )
    },
    "maven linked": {
        "d.jsonl": json_lines(
            {
                "content": [{"tokens": FIRST}, {"tokens": SECOND}],
                "events": MAVEN_EVENTS,
                "negative_triggers": [maven_mention("n1", 1, 1)],
            }
        )
    },
    "maven-ere linked": {
        "d.jsonl": json_lines(
            {
                "tokens": [FIRST, SECOND],
                "events": MAVEN_EVENTS,
                "causal_relations": {"CAUSE": [["EV1", "EV2"]]},
                "subevent_relations": [["EV1", "EV2"]],
            }
        )
    },
    "rams linked": {
        "d.jsonl": json_lines(
            {
                "doc_key": "d",
                "sentences": [FIRST, SECOND],
                "evt_triggers": [[3, 3, [["Attack", 0.9], ["Open", 0.1]]], [8, 8, [["Die", 1.0]]]],
                "gold_evt_links": [[[3, 3], [2, 2], "attacker"], [[8, 8], [7, 7], "victim"]],
            }
        )
    },
    "dygie linked": {
        "d.json": json_lines(
            {
                "doc_key": "d",
                "sentences": [FIRST, SECOND],
                "events": [[[[3, "Attack"], [2, 2, "Agent"]], [[4, "Attack"]]], [[[8, "Die"]]]],
                "event_clusters": [[[3, 3], [4, 4]]],
            }
        )
    },
    "brat linked": {"d.txt": TEXT, "d.ann": REBELS + EVENTS},
    "bionlp linked": {"d.txt": TEXT, "d.a1": REBELS, "d.a2": EVENTS},
    "ace-apf linked": {"d.sgm": SGM, "d.apf.xml": APF},
    "timeml linked": {"d.tml": TML},
    "uima linked": {"d.xmi": XMI},
    "uima linked json": {"d.json": indented(CAS)},
    "webanno linked": {"d.tsv": WEBANNO},
    "label-studio linked": {
        "d.json": indented([{"data": {"story": TEXT}, "annotations": [{"result": RESULTS}]}])
    },
    "label-studio two columns": {"d.csv": as_csv(FLAT_ROW, FLAT_ROW.values())},
    "label-studio two fields": {"d.json": indented([FLAT_ROW])},
    "doccano linked": {
        "d.jsonl": json_lines(
            {
                "text": TEXT,
                "entities": [
                    {"id": n, "label": kind, "start_offset": at, "end_offset": at + len(word)}
                    for n, word, kind, at in SPANS
                ],
                "relations": [{"from_id": 1, "to_id": 3, "type": "cause"}],
            }
        )
    },
    "prodigy linked": {
        "d.jsonl": json_lines(
            {
                "text": TEXT,
                "spans": PRODIGY_SPANS,
                "relations": [{"head_span": PRODIGY_SPANS[0], "child_span": PRODIGY_SPANS[2]}],
                "answer": "accept",
            }
        )
    },
}
LINKED = as_bytes(LINKED)


def _by_patterns(defining, referring):
    def ids(text):
        referred = " ".join(re.findall(referring, text)).replace(",", " ").split()
        return set(re.findall(defining, text)), set(referred)

    return ids


def _rams_ids(text):
    line = json.loads(text)
    return {tuple(x[:2]) for x in line["evt_triggers"]}, {
        tuple(x[0]) for x in line["gold_evt_links"]
    }


def _dygie_ids(text):
    line = json.loads(text)
    triggers = {(event[0][0],) * 2 for events in line["events"] for event in events}
    return triggers, {tuple(span) for cluster in line["event_clusters"] for span in cluster}


def _prodigy_ids(text):
    task = json.loads(text)
    ends = [span for relation in task["relations"] for span in relation.values()]
    return set(map(str, task["spans"])), set(map(str, ends))


def _label_studio_ids(text):
    results = json.loads(text)[0]["annotations"][0]["result"]
    regions = {
        x["id"]: (x["value"]["start"], x["value"]["end"]) for x in results if x["type"] == "labels"
    }
    ends = {x[end] for x in results if x["type"] == "relation" for end in ("from_id", "to_id")}
    choices = {
        (x["id"], (x["value"]["start"], x["value"]["end"]))
        for x in results
        if x["type"] == "choices"
    }
    return {*regions, *regions.items()}, ends | choices


def _webanno_ids(text):
    """An annotation is known by its line, with its id or else 0."""
    defined, referred = set(), set()
    for line, _, _, labels, _, fillers, _, sources, _ in (
        x.split("\t") for x in text.split("\n") if "\t" in x
    ):
        defined |= {(line, x or "0") for x in re.findall(r"[A-Z]\w+(?:\[(\d+)\])?", labels)}
        referred |= {(at, x or "0") for at, x in re.findall(r"(\d-\d)(?:\[(\d+)\])?", fillers)}
        for at, source, target in re.findall(r"(\d-\d)(?:\[(\d+)_(\d+)\])?", sources):
            referred |= {(at, source or "0"), (line, target or "0")}
    return defined, referred


_STANDOFF_IDS = _by_patterns(r"(?m)^(\w+)\t", r"(?<!as in)[ :]([TER]\d+)")
#: For a sample's text, the ids that it defines and those that it refers to.
IDS = {
    "maven-ere linked": _by_patterns(r'"id": "(\w+)"', r'(?<!"id": )"(EV\d)"'),
    "rams linked": _rams_ids,
    "dygie linked": _dygie_ids,
    "brat linked": _STANDOFF_IDS,
    "bionlp linked": _STANDOFF_IDS,
    "ace-apf linked": _by_patterns(r' ID="(.*?)"', r'REFID="(.*?)"'),
    "timeml linked": _by_patterns(r' (?:eid|eiid|tid)="(\w+)"', r'(?:ID|Instance|Time)="(\w+)"'),
    "uima linked": _by_patterns(
        r'xmi:id="(\d+)"', r'(?:slots|target|Governor|Dependent|members)="(.*?)"'
    ),
    "uima linked json": _by_patterns(
        r'"%ID": (\d+)', r'"(?:@\w+|%MEMBERS|%ELEMENTS)": \[?([\d\s,]*)'
    ),
    "webanno linked": _webanno_ids,
    "label-studio linked": _label_studio_ids,
    "doccano linked": _by_patterns(r'"id": (\d+)', r'_id": (\d+)'),
    "prodigy linked": _prodigy_ids,
}
