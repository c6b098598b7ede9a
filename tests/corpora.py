"""Small corpora for the tests."""

import json

from ed_assist import demo
from ed_assist.core.corpus import Split
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats import oneie
from ed_assist.formats.support.source import Source
from ed_assist.review import ledger


def oneie_line(text, *triggers, doc="d1", number=0, **fields):
    """Triggers are (start, end, type)."""
    tokens = text.split(" ")
    mentions = [
        {
            "id": f"{doc}-{number}-EV{place}",
            "event_type": name,
            "trigger": {"start": start, "end": end, "text": " ".join(tokens[start:end])},
            "arguments": [],
        }
        for place, (start, end, name) in enumerate(triggers)
    ]
    ids = {"doc_id": doc, "sent_id": f"{doc}-{number}"}
    return {**ids, "tokens": tokens, "event_mentions": mentions, **fields}


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def source(*records, name="dev.jsonl"):
    return Source(name, json_lines(*records))


def write_demo(folder, *, with_misses=False):
    folder.mkdir(exist_ok=True)
    for split in Split:
        data = oneie.write(demo.documents(split, with_misses=with_misses))
        (folder / f"{split}.jsonl").write_bytes(data)
    return folder


def triggers_in(path):
    """(sentence id, start, end, type) of a oneie file, read without the product's reader."""
    return sorted(
        (line["sent_id"], each["trigger"]["start"], each["trigger"]["end"], each["event_type"])
        for line in map(json.loads, path.read_bytes().splitlines())
        for each in line["event_mentions"]
    )


def demo_misses():
    """(document, sentence, start, type) of the triggers that the demo leaves unlabelled."""

    def starts(**options):
        return {
            (document.id, position, trigger.start, trigger.type)
            for split in Split
            for document in demo.documents(split, **options)
            for position, sentence in enumerate(document.sentences)
            for trigger in sentence.triggers
        }

    return starts(with_misses=True) - starts()


def accept(project, sentence_id, trigger, reviewer="ann"):
    with project.database.write() as connection:
        ledger.record(connection, Verdict(reviewer, sentence_id, trigger, Decision.ACCEPT, trigger))
