import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import oneie
from ed_assist.formats.support.loading import read_source
from ed_assist.formats.support.revision import Revision
from ed_assist.formats.support.source import Source
from tests.corpora import json_lines, oneie_line, source
from tests.formats.samples import adding

FIRST = oneie_line("Rebels opened fire and two died", (1, 3, "Attack"))
SECOND = oneie_line("The café 💥 exploded", number=1)
CLEAN = json_lines(FIRST, SECOND)
AS_SAVED = {
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n  \n"),
    "no last newline": CLEAN.rstrip(),
    "array": json.dumps([FIRST, SECOND]).encode(),
    "indented array": json.dumps([FIRST, SECOND], indent=2).encode(),
    "compact": b"\n".join(json.dumps(x, separators=(",", ":")).encode() for x in (FIRST, SECOND)),
    "null mentions": json_lines(FIRST, SECOND | {"event_mentions": None}),
}
DIED = adding(0, 0, Trigger(5, 6, "Die"))
EXPLODED = adding(0, 1, Trigger(3, 4, "Attack"))


def revise(data, *additions):
    return oneie.revise([Revision(Source("dev.jsonl", data), additions)])[0].data


def documents(data):
    return read_source(Source("dev.jsonl", data)).documents


@pytest.mark.parametrize("data", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_and_revises_like_a_clean_one(data):
    assert documents(data) == documents(CLEAN)
    assert revise(data) == data
    [document] = documents(revise(data, DIED, EXPLODED))
    assert [each.triggers for each in document.sentences] == [
        (Trigger(1, 3, "Attack"), DIED.after),
        (EXPLODED.after,),
    ]


def test_a_revision_only_inserts_the_new_mention():
    head = b'\xef\xbb\xbf{"sent_id":"s",  "weight":1.50, "tokens":["caf\\u00e9","burned"],'
    data = head + b'"event_mentions":[], "note":"]}"}\r\n'
    mention = (
        b'{"id":"s-EV0","event_type":"Attack",'
        b'"trigger":{"start":1,"end":2,"text":"burned"},"arguments":[]}'
    )
    revised = revise(data, adding(0, 0, Trigger(1, 2, "Attack")))
    assert revised == head + b'"event_mentions":[' + mention + b'], "note":"]}"}\r\n'


@pytest.mark.parametrize(
    ("present", "expected"),
    [("d1-0-EV0", "d1-0-EV1"), ("d1-E0", "d1-E1"), ("ev_0", "ev_1"), (0, 1)],
)
def test_new_ids_follow_the_pattern_and_collide_with_none(present, expected):
    line = FIRST | {"event_mentions": [FIRST["event_mentions"][0] | {"id": present}]}
    mentions = json.loads(revise(json_lines(line), DIED))["event_mentions"]
    assert [mention["id"] for mention in mentions] == [present, expected]


def test_a_document_whose_lines_are_apart_is_one_document():
    data = json_lines(FIRST, oneie_line("Other news", doc=7), SECOND)
    assert [(each.id, len(each.sentences)) for each in documents(data)] == [("d1", 2), ("7", 1)]
    changed = revise(data, EXPLODED).splitlines()
    assert changed[:2] == data.splitlines()[:2]
    assert b'"text": "exploded"' in changed[2]


@pytest.mark.parametrize(
    ("trigger", "message"),
    [
        ({"start": 6, "end": 7}, "offsets 6–7, but the sentence has 6 tokens"),
        ({"start": -1, "end": 1}, "cover no token"),
        ({"start": 1, "end": 1}, "end is exclusive"),
        ({"start": 2, "end": 3, "text": "opened"}, 'the tokens there are "fire"'),
    ],
)
def test_a_trigger_that_does_not_fit_is_named_with_its_line(trigger, message):
    bad = FIRST | {"event_mentions": [{"event_type": "Attack", "trigger": trigger}]}
    [problem] = read_source(source(SECOND, bad)).bad_triggers
    assert problem.startswith("dev.jsonl, line 2: ")
    assert message in problem


def test_spaces_and_case_in_a_quoted_trigger_are_no_mismatch():
    mention = {"event_type": "Be", "trigger": {"start": 1, "end": 3, "text": "'S"}}
    file = read_source(source(oneie_line("it ' s") | {"event_mentions": [mention]}))
    assert file.documents[0].sentences[0].triggers == (Trigger(1, 3, "Be"),)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "dev.jsonl is empty"),
        (b"[]", "dev.jsonl is empty"),
        (CLEAN + b'{"tokens": ["a"\n' + CLEAN, "line 3: the record is not valid JSON"),
        (CLEAN + b'{"tokens": ["a\n' + CLEAN, "the line ends inside quotes at line 3, column 15"),
        (CLEAN + b'{"tokens": "a b", "event_mentions": []}', r"line 3: .*\$\.tokens"),
        (CLEAN + rb'{"tokens": ["\ud83d"], "event_mentions": []}', "line 3: .*half of a char"),
        (CLEAN + b"[" * 100_000, "line 3: .*nested too deeply"),
        (json.dumps([FIRST, SECOND]).encode()[:-1], "closing ]"),
        (CLEAN.decode().encode("utf-16"), "not UTF-8"),
        (b"Some words\n", 'not recognised. It starts with "Some words"'),
        (json_lines(FIRST | {"sentences": []}), "the sentences have 0 tokens"),
        (json_lines({"words": []}), "not recognised. Its first record has: words"),
        (json_lines(oneie_line("a " * 10_001)), "line 1: .*<= 10000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(data, message):
    with pytest.raises(FormatError, match=message):
        documents(data)


@given(st.data(), st.lists(st.lists(st.text(max_size=5), min_size=1), min_size=1), st.booleans())
def test_a_revised_file_reads_back_with_exactly_the_additions(data, sentences, escape):
    lines = [{"doc_id": "d", "tokens": tokens, "event_mentions": []} for tokens in sentences]
    original = "\n".join(json.dumps(line, ensure_ascii=escape) for line in lines).encode()
    places = [(at, token) for at, tokens in enumerate(sentences) for token in range(len(tokens))]
    chosen = sorted(data.draw(st.sets(st.sampled_from(places))))
    additions = [adding(0, at, Trigger(token, token + 1, 'A"]')) for at, token in chosen]
    [document] = documents(revise(original, *additions))
    assert [list(each.tokens) for each in document.sentences] == sentences
    assert [(at, x.start) for at, s in enumerate(document.sentences) for x in s.triggers] == chosen


@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(at, cut, junk):
    try:
        outcome = len(documents(CLEAN[:at] + junk + CLEAN[at + cut :]))
    except FormatError as error:
        outcome = str(error)
    assert outcome in (1, 2) or outcome.startswith("dev.jsonl")
