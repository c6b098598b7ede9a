import json

import numpy as np

from ed_assist import demo
from ed_assist.core.corpus import Sentence, Split, Trigger
from ed_assist.encoding.encoder import Encoder
from ed_assist.formats import parses_in
from ed_assist.formats.support.source import Source
from ed_assist.jobs import worker
from ed_assist.jobs.requests import submit_committee
from ed_assist.models.committee.members import MEMBERS, Kind, View
from ed_assist.models.committee.networks import edges_of
from ed_assist.models.triggers.data import Examples
from ed_assist.review.labels import all_sentences
from ed_assist.runtime.progress import Progress
from ed_assist.store import systems


def test_the_twenty_members_are_every_kind_with_every_view():
    assert len({(x.kind, x.view) for x in MEMBERS}) == len(Kind) * len(View) == len(MEMBERS) == 20


def test_each_kind_learns_from_train_and_votes_on_the_rest(project):
    worker.run(project.database, submit_committee(project.database, 5, on_train=False))
    with project.database.read() as connection:
        members = systems.listed(connection)
    held_out = [x.id for x in all_sentences(project.database) if x.split is not Split.TRAIN]
    documents = [
        x for split in (Split.DEV, Split.TEST) for x in demo.documents(split, with_misses=True)
    ]
    sentences = [each for document in documents for each in document.sentences]
    truth = {(own, x) for own, each in zip(held_out, sentences, strict=True) for x in each.triggers}
    assert [each.kind for each in members] == list(Kind)
    predicted = [
        frozenset((owner, Trigger(*x)) for owner, *x in each.predictions.itertuples(index=False))
        for each in members
    ]
    assert len(set(predicted)) == 5
    for each, own in zip(members, predicted, strict=True):
        assert set(each.sentence_ids) == set(held_out)
        assert len(own & truth) > 0.7 * len(own) > 20


def test_edges_come_from_a_parse_where_there_is_one_and_else_from_attention(small_encoder):
    texts = ["He shot her", "", "Go", "Rebels overpowered the guards " * 100 + "again"]
    examples = Examples([Sentence(tuple(each.split())) for each in texts], [])
    edges = edges_of(examples, Encoder(small_encoder), {0: [1, 1, 1]}, Progress())
    assert edges[:4].tolist() == [[1, 1], [1, 1], [1, 1], [0, 0]]
    assert edges[4:].max() < 401
    assert (edges[4:] != np.arange(401)[:, None]).all()


def test_parses_are_read_from_ace_json_and_conll_u():
    arcs = ["ROOT/dep=1/gov=-1", "nsubj/dep=0/gov=1", "dobj/dep=2/gov=1"]
    ace = json.dumps([{"words": ["He", "shot", "her"], "stanford-colcc": arcs}])
    rows = [(1, "He", 2, "O"), (2, "shot", 0, "B-Attack"), (3, "her", 2, "O")]
    conll = "".join(
        f"{n}\t{word}\t_\t_\t_\t_\t{head}\t_\t_\t_\t{tag}\n" for n, word, head, tag in rows
    )
    for format, text in (("ace-json", ace), ("conll", conll)):
        assert list(parses_in(format, Source("a", text.encode()))) == [
            (("He", "shot", "her"), [1, 1, 1])
        ]
    assert not list(parses_in("conll", Source("a", b"He\tO\nshot\tB-Attack\n")))
