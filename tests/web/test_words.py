"""The Words page in a real browser."""

from collections import Counter

from playwright.sync_api import expect

from ed_assist.review import rechecks
from ed_assist.store import verdicts
from tests.browser import Server, card, press, wait_until_saved, when_drawn
from tests.corpora import json_lines, oneie_line

USES = 260
MARKUP = "<img/src=/x>"


def standing(project):
    with project.database.read() as connection:
        return [x.verdict for x in verdicts.outcomes(connection)]


def lines_in_view(page):
    """Waits until the lines that the box shows whole can be judged, and gives their ids."""
    whole = """box => [...box.children].filter((line) => {
      const [outer, inner] = [box, line].map((x) => x.getBoundingClientRect());
      return inner.top > outer.top - 1 && inner.bottom < outer.bottom + 1;
    }).map((line) => line.dataset.line)"""
    expect(page.locator(".lines .line").first).to_be_attached()
    ids = page.locator(".lines").evaluate(whole)
    expect(page.locator(", ".join(f'.seen[data-line="{x}"]' for x in ids))).to_have_count(len(ids))
    return ids


def test_a_word_is_found_judged_in_groups_and_saved_once(new_page, empty_project, tmp_path):
    rows = [
        ("The rebels attacked the town .", (2, 3, "Attack")),
        ("The rebels attacked the town .", (2, 3, "Attack")),
        ("He had a heart attack .", (4, 5, "Illness")),
        *((f"Group {at} attacked {MARKUP} .",) for at in range(USES)),
    ]
    lines = (oneie_line(*row, number=at) for at, row in enumerate(rows))
    (tmp_path / "dev.jsonl").write_bytes(json_lines(*lines))
    empty_project.import_files(tmp_path / "dev.jsonl")
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.set_viewport_size({"width": 1366, "height": 1000})
        page.goto(f"{server.url}/words")
        when_drawn(page.get_by_label("Your name")).fill("Ann")
        press(page, "Start reviewing")
        expect(page.get_by_test_id("glide-cell-1-0")).to_have_text("attacked")
        when_drawn(page.get_by_test_id("stDataFrame")).click(position={"x": 80, "y": 50})
        page.keyboard.press("Shift+Space")
        expect(page.locator(".left")).to_have_text(f"{USES} uses")
        expect(page.locator(".comparison")).to_contain_text(f"labelled 3 of {USES + 3} times")
        expect(page.locator(".lines .after").first).to_contain_text(MARKUP)

        # Only the lines in view are judged, and the marked ones get the other verdict.
        shown = lines_in_view(page)
        for key in ("c", "Shift+D", "a"):
            page.keyboard.press(key)
        wait_until_saved(page)
        answers = {
            f"{x.sentence_id},{x.shown.start}": x.accepted and x.accepted.type
            for x in standing(empty_project)
        }
        assert answers == dict.fromkeys(shown, "Attack") | {shown[1]: None, shown[2]: "Illness"}
        page.keyboard.press("z")
        wait_until_saved(page)
        assert standing(empty_project) == []
        assert lines_in_view(page) == shown
        expect(page.locator(".lines [aria-selected=true]")).to_have_attribute("data-line", shown[1])

        page.keyboard.press("Enter")
        expect(card(page)).to_have_attribute("data-card", shown[0].replace(",", ":"))
        page.keyboard.press("u")
        wait_until_saved(page)
        assert lines_in_view(page)[0] == shown[1]

        seen = set()
        while len(seen := seen | set(lines_in_view(page))) < 200:
            page.keyboard.press("PageDown")
        server.kill()
        page.keyboard.press("x")
        expect(page.locator(".stuck")).to_contain_text("1 not saved yet")
        assert len(standing(empty_project)) == 1
        server.start()
        page.reload()
        wait_until_saved(page)
        with empty_project.database.read() as connection:
            logged = Counter(x.verdict.group_uid for x in verdicts.log(connection))
            is_recheck_due = bool(rechecks.due(connection, "Ann"))
        assert list(logged.values()) == [len(shown), len(shown) + 1, 200]
        expect(page.locator(".left")).to_have_text(f"{USES - 201} uses")

        lines_in_view(page)
        page.keyboard.press("a")
        # The rechecks are drawn at random, and very rarely none is.
        expect(page.locator(".left")).to_contain_text("Recheck" if is_recheck_due else "uses")
