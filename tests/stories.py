"""Small TimeML corpora. In each story the events happen in the order in which they are told."""

from itertools import combinations

VERBS = ["arrived", "ate", "spoke", "slept", "woke", "left", "paid", "sang"]


def story(name, verbs, links=(), extra=""):
    """One sentence. `links` are (first event, second event, relType), counted from 1."""
    events = [f'<EVENT eid="e{n}" class="OCCURRENCE">{x}</EVENT>' for n, x in enumerate(verbs, 1)]
    lines = [
        f"<TimeML><DOCID>{name}</DOCID>",
        f"<TEXT>Zoë &amp; Al {', then '.join(events)}. Rain fell.</TEXT>",
        *(
            f'<MAKEINSTANCE eventID="e{n}" eiid="ei{n}" tense="PAST"/>'
            for n in range(1, len(verbs) + 1)
        ),
        *(
            f'<TLINK lid="l{n}" relType="{x}" eventInstanceID="ei{a}" '
            f'relatedToEventInstance="ei{b}"/>'
            for n, (a, b, x) in enumerate(links, 1)
        ),
        f"{extra}</TimeML>",
    ]
    return "\n".join(lines)


def write_corpus(folder):
    """Six documents with a table, `open` with two links, and `wrong` with a contradiction."""
    folder.mkdir()
    rows = []
    for n in range(6):
        (folder / f"full{n}.tml").write_text(story(f"full{n}", (VERBS * 2)[n : n + 4]), "utf-8")
        rows += [f"full{n}\te{a}\te{b}\tb" for a, b in combinations(range(1, 5), 2)]
    chain = [(1, 2, "BEFORE"), (3, 2, "IAFTER")]
    (folder / "open.tml").write_text(story("open", VERBS[:4], chain), "utf-8")
    (folder / "wrong.tml").write_text(
        story("wrong", VERBS[5:], [*chain, (3, 1, "BEFORE")]), "utf-8"
    )
    (table := folder.with_name("dense.txt")).write_text("\n".join([*rows, "full0\tt0\te1\tv"]))
    return table
