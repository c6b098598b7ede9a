"""The many ways in which columns and tables lay out the same two sentences."""

import json

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.source import Source
from tests.corpora import json_lines
from tests.formats.samples import adding, read, revise, tokens, triggers, workbook

WORDS = [["The", "old", "ship", "sank", "there", "."], ["Two", "unions", "joined", "forces", "."]]
TAGS = [["O", "O", "O", "B-Sink", "O", "O"], ["O", "O", "B-Merge", "I-Merge", "O"]]
CHUNKS = ["B-NP", "I-NP", "I-NP", "B-VP", "B-PP", "O"]
PARTS_OF_SPEECH = ["DT", "NN", "NN", "VB", "NN", "DT"]
TRIGGERS = [("joined forces", "Merge"), ("sank", "Sink")]


def lines(template, heading="", gap="\n"):
    """A word a line. The template's fields are those given to `format` below."""
    sentences = [
        "".join(
            template.format(
                word=word,
                tag=tag,
                sentence=number + 1,
                once=f"Sentence: {number + 1}" if at == 0 else "",
                at=at + 1,
                start=50 * number + 7 * at,
                chunk=CHUNKS[at],
                pos=PARTS_OF_SPEECH[at],
                bare=tag[2:] or "O",
            )
            + "\n"
            for at, (word, tag) in enumerate(zip(WORDS[number], TAGS[number], strict=True))
        )
        for number in range(2)
    ]
    return heading + gap.join(sentences)


def respelled(**tags):
    text = lines("{word} {tag}")
    for old, new in tags.items():
        for name in ("Sink", "Merge"):
            text = text.replace(f" {old}-{name}", f" {new.format(name)}")
        text = text.replace(f" {old}\n", f" {new}\n")
    return text


ROWS = [line.split(",") for line in lines("{sentence},{word},{tag}", gap="").splitlines()]
LAYOUTS = {
    "offsets first.conll": lines("{start} {start} {word} {tag}"),
    "token ids first.conll": lines("d1_s{sentence}_t{at}\t{word}\t{tag}"),
    "document first.conll": lines("news {sentence} {at} {word} {pos} {tag}"),
    "part of speech first.conll": lines("{at} {pos} {word} {tag}"),
    "no blank lines.tsv": lines("{sentence}\t{word}\t{tag}", gap=""),
    "numbers start again.conll": lines("{at} {word} {tag}", gap=""),
    "tag first.conll": lines("{tag} {word}"),
    "part of speech last.conll": lines("{word} {tag} {pos}"),
    "chunk last.conll": lines("{word} {tag} {chunk}"),
    "chunk before.conll": lines("{word} {pos} {chunk} {tag}"),
    "placeholder last.txt": lines("{word}\t{tag}\t_"),
    "score last.txt": lines("{word} {bare} 0.{start}"),
    "heading.tsv": lines("{at}\t{word}\t{tag}\t{pos}", "id\tword\tlabel\tpos\n"),
    "suffix.conll": respelled(B="{}_B", I="{}_I"),
    "lower case.conll": respelled(B="b-{}", I="i-{}", O="o"),
    "colon.conll": respelled(B="B:{}", I="I:{}"),
    "zero.conll": respelled(O="0"),
    "none.txt": respelled(B="{}", I="{}", O="None"),
    "other.conll": respelled(B="{}", I="{}", O="Other"),
    "dash.txt": respelled(O="-"),
    "id given once.csv": lines("{once},{word},{pos},{tag}", "Sentence #,Word,POS,Tag\n", ""),
    "id given once.tsv": lines("{once}\t{word}\t{tag}", "Sentence #\tWord\tTag\n", ""),
    "empty rows.csv": lines("{word};{tag}", "token;label\n", ";\n"),
    "plural heading.tsv": lines("{word}\t{tag}", "tokens\ttags\n"),
    "numbered words.csv": lines("{at},{word},{tag}", "token_id,token,tag\n", ""),
    "full stops.csv": lines("{word},{tag}", "word,tag\n", ""),
    "empty tags.csv": lines("{sentence},{word},{tag}", "sent_id,word,tag\n", "").replace(",O", ","),
    "words.xlsx": workbook([["sentence_id", "words", "labels"], *ROWS]),
    "words.jsonl": json_lines(*({"sent_id": a, "token": b, "label": c} for a, b, c in ROWS)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_read_and_revised_in_its_own_columns(name):
    file = read({name: LAYOUTS[name]})
    assert (tokens(file), triggers(file), file.doubts) == (WORDS, TRIGGERS, ())
    assert bool(file.warnings) == (name == "full stops.csv")
    files, left_out = revise(file, adding(0, 0, Trigger(1, 3, "Merge")))
    assert (tokens(read(files)), left_out) == (WORDS, {})
    assert triggers(read(files)) == sorted([*TRIGGERS, ("old ship", "Merge")])


def test_an_id_column_names_the_documents():
    text = lines("a.txt {word} {tag}") + "\n" + lines("b.txt {word} {tag}")
    documents = read({"d.conll": text}).documents
    assert [(each.id, len(each.sentences)) for each in documents] == [("a.txt", 2), ("b.txt", 2)]


def test_a_second_column_of_labels_is_named_and_can_be_chosen():
    files = {"d.conll": "They O O\nfled B-Move O\nhome O B-Place\n"}
    assert "column 2 holds labels too" in read(files).warnings[0]
    assert triggers(read(files, "conll:tag=2")) == [("fled", "Move")]
    with pytest.raises(FormatError, match='has 3 columns, so "tag" cannot be "4"'):
        read(files, "conll:tag=4")


def test_a_file_without_labels_takes_its_tag_column_from_the_others():
    texts = {"a.conll": "They O O\nfled B-Move O\n", "b.conll": "It O O\nsank O O\n"}
    files = read_uploads([Source(name, text.encode()) for name, text in texts.items()])
    revised, _ = revise(files[1], adding(0, 0, Trigger(1, 2, "Sink")))
    assert revised["b.conll"] == b"It O O\nsank B-Sink O\n"


@pytest.mark.parametrize("text", ["They went to the U.S.\n", "None came here.\nThey all left.\n"])
def test_short_prose_is_not_taken_for_columns(text):
    assert read({"d.txt": text}).format == "text"


@pytest.mark.parametrize("missing", ["NA", "NaN", "null", "None", "#N/A", "-", "\\N"])
def test_a_row_of_missing_values_has_no_trigger_and_is_filled(missing):
    head = "text,trigger,type,start\nThey fled.,fled,Move,5\nIt sank.,"
    file = read({"d.csv": head + ",".join([missing] * 3) + "\n"})
    assert (triggers(file), file.bad_triggers) == ([("fled", "Move")], ())
    files, _ = revise(file, adding(1, 0, Trigger(1, 2, "Sink")))
    assert files["d.csv"].decode() == head + "sank,Sink,3\n"


def test_a_word_listed_as_no_event_is_no_trigger_and_its_row_takes_the_type():
    file = read({"d.csv": "text,trigger,type\nIt sank.,sank,None\n"})
    assert (triggers(file), file.doubts) == ([], ())
    files, _ = revise(file, adding(0, 0, Trigger(1, 2, "Sink")))
    assert files["d.csv"] == b"text,trigger,type\nIt sank.,sank,Sink\n"


def test_none_is_no_event_type_in_any_format():
    file = read(
        {"d.jsonl": json.dumps({"text": "It sank", "label": [[0, 2, "O"], [3, 7, "Sink"]]})}
    )
    assert triggers(file) == [("sank", "Sink")]
    assert 'labelled "O" are read as having no event' in file.warnings[0]


def test_integer_types_are_named_by_an_option_or_pointed_out():
    files = {"d.csv": "text,trigger,type\nIt sank.,sank,1\n"}
    assert 'numbers such as "1" for event types' in read(files).warnings[0]
    file = read(files, "table:names=None,Sink")
    unknown = adding(0, 0, Trigger(2, 3, "Move"))
    revised, left_out = revise(file, adding(0, 0, Trigger(0, 1, "Sink")), unknown)
    assert (triggers(file), list(left_out)) == ([("sank", "Sink")], [unknown])
    assert revised["d.csv"].endswith(b"\nIt sank.,It,1\n")


def test_a_quotation_over_two_rows_of_a_tsv_does_not_join_them():
    text = 'text\ttrigger\ttype\n"We attacked\tattacked\tAttack\nand fled."\tfled\tMove\n'
    assert triggers(read({"d.tsv": text})) == [("attacked", "Attack"), ("fled", "Move")]
    quoted = 'text\ttrigger\ttype\n"We ""hit""\nthem"\thit\tAttack\n'
    assert tokens(read({"d.tsv": quoted})) == [["We", '"', "hit", '"'], ["them"]]


def test_spaces_after_commas_are_kept_in_a_revision_or_named_as_the_cause():
    file = read({"d.csv": 'id, text, trigger, type\n1, "Oh, it sank", NA, NA\n'})
    files, _ = revise(file, adding(0, 0, Trigger(3, 4, "Sink")))
    assert files["d.csv"].endswith(b'\n1, "Oh, it sank", sank, Sink\n')
    file = read({"d.csv": "id,text,trigger,type,start,end\n1, It sank, sank, Sink, 3, 7\n"})
    assert "starts with a space that its offsets do not count" in file.bad_triggers[0]


def test_a_composed_text_has_a_trigger_with_its_accents_apart():
    file = read(
        {"d.csv": "text,trigger,type,start\nIl a \u00e9t\u00e9 tu\u00e9 ici,tue\u0301,Die,9\n"}
    )
    assert triggers(file) == [("tu\u00e9", "Die")]
