import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from streamlit.testing.v1 import AppTest

from ed_assist import EdAssistError, Project
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.formats.support.gathering import load_source
from ed_assist.jobs.summary import Source, SourceKind
from ed_assist.models.triggers.own_model import Tags
from ed_assist.models.triggers.tagger import Tagger
from ed_assist.project import CardFilter
from ed_assist.project.cards import Request
from ed_assist.transfer import backups

LABELS = ["O", "B-Attack", "I-Attack", "B-meet", "B-Person"]
#: The scan of the built-in model, made as small as it can be.
BRIEF = {"folds": 2, "epochs": 1, "min_steps": 30, "samples": 4, "hidden_size": 16}
TRAIN = [
    (f"Rebels {verb} the {place} .", [(1, 2, "Conflict:Attack" if verb != "met" else "Meet")])
    for verb in ("attacked", "bombed", "met")
    for place in ("town", "guards", "convoy", "envoys")
]
DEV = [("Troops opened fire at dawn .", []), ("Leaders gathered in Rome .", [])]


def write(path, rows):
    lines = [
        {
            "doc_id": f"{path.stem}-{number}",
            "tokens": text.split(),
            "event_mentions": [
                {"event_type": name, "trigger": {"start": start, "end": end}}
                for start, end, name in triggers
            ],
        }
        for number, (text, triggers) in enumerate(rows)
    ]
    path.write_text("\n".join(map(json.dumps, lines)), "utf-8")
    return path


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    project = Project(folder / "project", create=True)
    project.import_files(write(folder / "dev.jsonl", DEV), write(folder / "train.jsonl", TRAIN))
    project.event_types.rename("Conflict:Attack", "Attack")
    return project


@pytest.fixture
def small(imported, tmp_path):
    return Project(shutil.copytree(imported.folder, tmp_path / "small"))


def rows_for(text, **likely):
    """A sentence's probabilities: each named word has 0.8 for its label, and the others are O."""
    rows = np.tile([0.996, 0.001, 0.001, 0.001, 0.001], (len(text.split()), 1))
    for word, label in likely.items():
        if word in text.split():
            rows[text.split().index(word)] = 0.05 + 0.75 * (np.array(LABELS) == label)
    return rows


def probabilities():
    likely = dict.fromkeys(("attacked", "bombed", "opened"), "B-Attack")
    likely |= {"fire": "I-Attack", "met": "B-meet", "gathered": "B-meet", "Leaders": "B-Person"}
    return [rows_for(text, **likely) for text, _ in TRAIN + DEV]


def best(project, count=2):
    return {(x.text, x.type) for x in project.suggestions()[:count]}


@pytest.mark.parametrize(
    ("labels", "tags", "expected"),
    [
        ("O B-X I-X", "B-X I-X O B-X B-X", [(0, 2), (3, 4), (4, 5)]),
        ("O B-X I-X", "O I-X I-X", [(1, 3)]),
        ("B-X I-X E-X S-X O", "B-X I-X E-X S-X O S-X", [(0, 3), (3, 4), (5, 6)]),
        ("O B-X L-X U-X", "B-X L-X U-X", [(0, 2), (2, 3)]),
        ("None X", "X X None X", [(0, 2), (3, 4)]),
        ("O X-B X-I", "X-B X-I", [(0, 2)]),
    ],
)
def test_every_scheme_of_tags_gives_its_spans(labels, tags, expected):
    certain = np.array([[tag == x for x in labels.split()] for tag in tags.split()], dtype=float)
    scheme = Tags(labels.split(), [])
    scores = scheme.score(certain[None])
    starts = np.flatnonzero(scores.log_odds[:, 0] > 0)
    assert scheme.types == ("X",)
    assert [(at, at + scores.lengths[at, 0]) for at in starts] == expected


def test_plain_labels_side_by_side_are_two_triggers_where_triggers_are_single_words():
    corpus = [Sentence(("ran",), (Trigger(0, 1, "X"),))] * 10
    scores = Tags(["O", "X"], corpus).score(np.array([[[0.1, 0.9], [0.2, 0.8]]]))
    assert scores.confidence[:, 0] == pytest.approx([0.9, 0.8], abs=1e-3)
    assert scores.lengths[:, 0].tolist() == [1, 1]


def test_votes_count_the_samples_above_a_half():
    samples = np.array([[[0.1, 0.9]], [[0.3, 0.7]], [[0.8, 0.2]]])
    scores = Tags(["O", "B-X"], []).score(samples, sampled=True)
    assert (scores.votes[0, 0], scores.confidence[0, 0]) == (2, pytest.approx(0.6, abs=1e-3))


@pytest.mark.on_both
def test_probabilities_feed_the_queue_alone_and_stay_for_a_retraining(small, store, caplog):
    small = store(small)
    summary = small.scan(probabilities=probabilities(), labels=LABELS, encoder="never/loaded")
    assert best(small) == {("opened fire", "Attack"), ("gathered", "Meet")}
    first = small.suggestions()[0]
    assert (first.votes, first.confidence) == (0, pytest.approx(0.8, abs=0.06))
    assert first.why.startswith("proposed by your model; ")
    assert summary.sources == (Source("your model", SourceKind.PROBABILITIES),)
    assert "left out: Person." in caplog.text
    assert "If your model was trained on these sentences" in caplog.text

    small.decide([(first.id, "accept")], reviewer="ada")
    again = small.scan()
    assert (again.accepted, again.sources) == (1, summary.sources)
    assert best(small, 1) == {("opened fire", "Attack"), ("gathered", "Meet")} - {
        (first.text, first.type)
    }


def test_probabilities_follow_renamed_types_newer_files_and_backups(small, tmp_path):
    small.scan(probabilities={"dev": probabilities()[-2:]}, labels=dict(enumerate(LABELS)))
    small.event_types.rename("Attack", "Assault")
    newer = write(tmp_path / "dev.jsonl", [("A new sentence .", []), *DEV])
    small.import_files(newer, replace=True)
    backups.back_up(small.database, tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    restored = Project(tmp_path / "restored")
    assert "without suggestions: 13." in restored.scan().warnings[-1]
    assert best(restored) == {("opened fire", "Assault"), ("gathered", "Meet")}
    assert not restored.suggestions(kind="label")  # the labels' sentences have no scores

    [scores] = (restored.folder / "models").glob("own-model-*")
    scores.write_bytes(scores.read_bytes()[:100])
    with pytest.raises(EdAssistError, match="missing or damaged"):
        restored.scan()


def test_a_label_that_the_probabilities_contradict_is_doubted_most(small):
    given = probabilities()
    given[1] = rows_for(TRAIN[1][0])
    small.scan(probabilities=given, labels=LABELS)
    doubt = small.suggestions(kind="label")[0]
    assert (doubt.doc, doubt.proposed) == ("train-1", None)


def test_a_model_that_reproduces_the_labels_is_said_to_have_learned_them(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "train.jsonl", TRAIN * 5))
    summary = empty_project.scan(probabilities=probabilities()[:12] * 5, labels=LABELS)
    assert summary.warnings[-1].startswith("The labels of train are almost exactly what")


def test_labels_in_the_wrong_order_are_noticed(small):
    summary = small.scan(probabilities=probabilities(), labels=[*LABELS[1:], "O"])
    assert "Check that its labels are named in the order" in summary.warnings[-1]


def test_a_reason_claims_no_likeness_for_a_word_that_only_the_users_model_proposes(small):
    small.scan(probabilities=probabilities(), labels=LABELS)
    [why] = {x.why for x in small.suggestions() if x.text == "gathered" and x.type == "Meet"}
    assert why == "proposed by your model; the word is used nowhere else"


def test_a_project_without_labels_takes_the_types_of_the_model(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "dev.jsonl", DEV[:1]))
    empty_project.scan(probabilities=probabilities()[-2:-1], labels=LABELS)
    assert best(empty_project, 1) == {("opened fire", "Attack")}
    empty_project.scan(probabilities=[[[1, 0]] * 6], labels=["O", "Attack"])
    assert not empty_project.suggestions()


def test_probabilities_go_by_the_rows_of_a_table_that_mixes_its_documents(empty_project):
    texts = ["It rained .", DEV[1][0], "Nothing else happened ."]
    rows = [{"doc": doc, "tokens": text.split()} for doc, text in zip("aba", texts, strict=True)]
    empty_project.import_data(rows, name="mixed", split="train")
    given = [rows_for(text, gathered="B-meet") for text in texts]
    empty_project.scan(probabilities=given, labels=LABELS)
    assert best(empty_project, 1) == {("gathered", "meet")}


def test_bad_probabilities_are_refused_by_their_sentence(small):
    good, place = probabilities(), 'probabilities[13] (dev, document "dev-1", sentence 0: "Leaders'
    last, with_nan = good[-1], good[-1].copy()
    with_nan[3, 0] = np.nan
    for wrong, message in [
        (last[:-1], "has 4 rows, but the sentence has 5 tokens"),
        (last[:, :-1], "has the shape (5, 4), but needs (5, 5)"),
        (last.argmax(axis=1), "has the shape (5,)"),
        ([[1.0], [0.5, 0.5]], "is not a table of numbers"),
        (torch.tensor(last, requires_grad=True), ".detach()"),
        (with_nan, 'NaN or infinity at token 3, "Rome"'),
        (np.log(last), "apply a softmax"),
        (last / 2, "does not sum to 1"),
    ]:
        with pytest.raises(EdAssistError) as refusal:
            small.scan(probabilities=[*good[:-1], wrong], labels=LABELS)
        assert str(refusal.value).startswith(place)
        assert message in str(refusal.value)
    for arguments, message in [
        ({"probabilities": good[1:]}, r"for 13 sentences, but the project \(12 in train, 2 in dev"),
        ({"probabilities": {"dev": good}}, "for 14 sentences, but dev has 2"),
        ({"probabilities": {"valid": good}}, 'no split "valid"'),
        ({"probabilities": [None] * 14}, "No sentence has probabilities"),
        ({"probabilities": "scores.npy"}, "must be a list"),
        ({"labels": None}, "together with labels"),
        ({"labels": [[0, 1, 0]]}, "class_names"),
        ({"labels": [*LABELS[1:], "B-Die"]}, "such as O"),
        ({"labels": ["O", *LABELS[:-1]]}, 'Two of the labels are called "O"'),
        ({"labels": ["O", *"WXYZ"]}, r"No type of your model \(W, X, Y, Z\)"),
        ({"detector": "some/tagger"}, "not both"),
        ({"suggest_from": "built-in"}, "would not use your model"),
        ({"probabilities": None, "labels": None, "suggest_from": "own"}, "no model of yours"),
    ]:
        with pytest.raises(EdAssistError, match=message):
            small.scan(**{"probabilities": good, "labels": LABELS} | arguments)
    assert not small.scans.any_finished()


def test_only_a_system_that_votes_proposes_beside_the_built_in_model(
    small, small_encoder, tmp_path
):
    def add(name, start, *, votes):
        file = write(tmp_path / f"{name}.jsonl", [(DEV[1][0], [(start, start + 1, "meet")])])
        small.committee.add_system(name, [load_source(file, file.name)], votes=votes)

    def whys():
        return {x.text: x.why for x in small.suggestions() if x.type == "Meet"}

    add("scored", 0, votes=False)
    assert small.scans.last_source() is None
    add("voter", 3, votes=True)
    summary = small.scan(encoder=small_encoder, settings=BRIEF)
    assert [x.name for x in summary.sources] == ["ed-assist", "voter"]
    assert whys()["Rome"].startswith("proposed by voter")
    assert not any("scored" in why for why in whys().values())

    small.scan(suggest_from="own")
    assert [(x.text, x.votes) for x in small.suggestions()] == [("Rome", 0)]
    cards = small.cards.source("Ann", Request(), 1).queue(CardFilter())["cards"]
    assert [x.offers[0].evidence.votes for x in cards.values()] == [None]
    small.committee.remove_system("voter")
    assert not small.scan().sources
    assert not any("proposed by" in x.why for x in small.suggestions())


@pytest.fixture(scope="module")
def tagger(small_encoder, tmp_path_factory):
    """A token classifier whose head takes the first piece of "gathered" for a Meet."""
    folder = tmp_path_factory.mktemp("models") / "my-tagger"
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_encoder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        small_encoder, id2label=dict(enumerate(LABELS))
    )
    with torch.no_grad():
        states = model.base_model(**tokenizer("leaders gathered here", return_tensors="pt"))
        direction = states.last_hidden_state[0, 2]
        model.classifier.weight.zero_()[3] = 24 * direction / direction.square().sum()
        model.classifier.bias.zero_()[0] = 18
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_a_tagger_is_sampled_and_later_run_on_new_sentences_only(
    small, tagger, tmp_path, monkeypatch
):
    summary = small.scan(detector=tagger, settings={"samples": 5})
    first = small.suggestions()[0]
    assert (first.text, first.type, first.votes) == ("gathered", "Meet", 5)
    assert first.why.startswith("proposed by my-tagger; ")
    assert summary.sources == (Source("my-tagger", SourceKind.TAGGER),)

    scored, score = [], Tagger.score

    def noting(self, sentences, *others):
        scored.extend(sentences)
        return score(self, sentences, *others)

    monkeypatch.setattr(Tagger, "score", noting)
    long = "unbelievably \u200b " * 300 + "they gathered ."
    small.import_files(write(tmp_path / "test.jsonl", [(long, [])]))
    small.scan()
    assert [len(x.tokens) for x in scored] == [603]
    assert small.suggestions("test")[0].start == 601
    assert small.suggestions("dev")[0].confidence == first.confidence
    assert len(list((small.folder / "models").glob("own-model-*"))) == 1


def test_the_form_offers_a_choice_once_the_project_has_a_model(small):
    def page(project):
        import streamlit as st

        from ed_assist.web import scan_form

        st.session_state.chosen = scan_form.choose_source(project)
        st.session_state.offered = scan_form.offer_a_detector(project)

    form = AppTest.from_function(page, args=(small,), default_timeout=60).run()
    assert not form.radio
    form.text_input[0].input(" me/tagger ")
    form.checkbox[0].check()
    form.button[-1].click().run()
    assert form.session_state.offered == ("me/tagger", "both")
    small.scan(probabilities=probabilities(), labels=LABELS)
    assert form.run().session_state.chosen == "own"


def test_a_model_that_is_no_safe_tagger_is_refused(small, small_encoder, tagger, tmp_path):
    def changed(name, **config):
        folder = shutil.copytree(tagger, tmp_path / name)
        file = folder / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | config))
        return folder

    pickled = changed("pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    headless = changed("headless")
    shutil.copy(f"{small_encoder}/model.safetensors", headless)
    remote = changed("remote", model_type="mine", auto_map={"AutoConfig": "mine.Config"})
    (remote / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for folder, message in [
        (small_encoder, "not a token classifier"),
        (changed("unnamed", id2label={n: f"LABEL_{n}" for n in range(5)}), "have no names"),
        (pickled, "no safetensors weights"),
        (headless, "lack classifier"),
        (remote, "could not be loaded"),
        (tmp_path, "no config.json"),
    ]:
        with pytest.raises(EdAssistError, match=message):
            small.scan(detector=folder)
    assert not (tmp_path / "ran").exists()
