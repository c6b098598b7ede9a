"""Seeded mutations of every sample give a result or a refusal, and never a traceback or a hang.

For a longer run, set the number of mutations of each sample: `ED_ASSIST_FUZZ_CASES=1000`.
"""

import faulthandler
import json
import os
import random
import re
from dataclasses import replace

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats.support.loading import read_uploads
from ed_assist.formats.support.revision import TriggerEdit
from ed_assist.formats.support.source import Source
from tests.formats.linked_samples import LINKED
from tests.formats.samples import SAMPLES, adding, files_of, revise
from tests.formats.test_archives import tarred, zipped
from tests.formats.test_reported_files import FAULTS

CASES = int(os.environ.get("ED_ASSIST_FUZZ_CASES", "15"))
SECONDS_FOR_A_CASE = 60
INPUTS = {
    **SAMPLES,
    **LINKED,
    **{x.name: {x.name: x.read_bytes()} for x in sorted(FAULTS.iterdir()) if x.is_file()},
    "ace-headline": {x.name: x.read_bytes() for x in sorted((FAULTS / "ace-headline").iterdir())},
    "zip": {"d.zip": zipped(SAMPLES["brat"])},
    "tar": {"d.tar": tarred(SAMPLES["brat"]).rstrip(b"\0") + bytes(1024)},
}
JUNK = [b"", b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", "😀".encode(), "²".encode(), b"9" * 5000]
JUNK += b'-1 0 99 1.5 , " \\ | _ * # < > & [ ] { } [1] [] {} null O B-X <![ </TEXT>'.split()
VALUES = [None, True, -1, 0, 99, 10**30, 1.5, "", " ", "x", "7", [], {}, [[]], [None], [{}], ["x"]]


def with_junk(data, rng):
    at = rng.randrange(len(data) + 1)
    return data[:at] + rng.choice(JUNK) + data[at + rng.randrange(6) :]


def cut_short(data, rng):
    return data[: rng.randrange(len(data) + 1)]


def with_another_word(data, rng):
    parts = re.split(rb"(\w+)", data)
    parts[rng.randrange(len(parts))] = rng.choice([*JUNK, *parts])
    return b"".join(parts)


def with_lines_moved(data, rng):
    lines = data.split(b"\n")
    lines[rng.randrange(len(lines))] = b"\n".join(rng.choices(lines, k=rng.randrange(3)))
    return b"\n".join(lines)


def with_another_value(data, rng):
    """Keeps JSON valid, so that the mutation gets past the parser."""
    try:
        root = [json.loads(data)]
    except ValueError:
        return with_another_word(data, rng)
    containers, places = [root], []
    for owner in containers:
        for key in range(len(owner)) if isinstance(owner, list) else owner:
            places.append((owner, key))
            containers += [owner[key]] if isinstance(owner[key], list | dict) else []
    owner, key = rng.choice(places)
    owner[key] = rng.choice(VALUES)
    if owner is not root and rng.random() < 0.2:
        del owner[key]
    return json.dumps(root[0]).encode()


MUTATIONS = [with_junk, cut_short, with_another_word, with_lines_moved, *[with_another_value] * 3]


def read_and_revise(files, rng):
    for file in read_uploads([Source(*file) for file in files.items()]):
        assert revise(file)[0] == files_of(file.source)
        additions = [
            adding(number, position, Trigger(start, start + 1, "Die"))
            for number, document in enumerate(file.documents)
            for position, sentence in enumerate(document.sentences)
            if sentence.tokens
            for start in [rng.randrange(len(sentence.tokens))]
        ]
        corrections = [
            TriggerEdit(trigger, after, number, position)
            for number, document in enumerate(file.documents)
            for position, sentence in enumerate(document.sentences)
            for trigger in sentence.triggers
            for after in [rng.choice([None, replace(trigger, type="New"), Trigger(0, 1, "Die")])]
        ]
        revise(file, *additions, *corrections)


@pytest.mark.parametrize("key", INPUTS)
def test_a_mutated_file_is_read_and_revised_or_else_refused_by_name(key):
    for case in range(CASES):
        rng, files = random.Random(f"{key} {case}"), dict(INPUTS[key])
        for _ in range(rng.randint(1, 3)):
            name = rng.choice(sorted(files))
            files[name] = rng.choice(MUTATIONS)(files[name], rng)
        faulthandler.dump_traceback_later(SECONDS_FOR_A_CASE, exit=True, file=2)
        try:
            read_and_revise(files, rng)
        except FormatError as refusal:
            if not re.search(r"\w\.\w", str(refusal)[:100]):
                pytest.fail(f"The refusal names no file: {refusal}")
        except Exception as error:
            error.add_note(f"Case {case}: {repr(files)[:1500]}")
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
