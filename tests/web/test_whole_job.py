"""From an empty app to a revised file, with nothing but the browser."""

import itertools

from playwright.sync_api import expect

from ed_assist import Project
from ed_assist.store import verdicts
from tests.browser import (
    Server,
    card,
    click_text,
    give_name,
    go,
    press,
    start_reviewing,
    wait_until_saved,
    when_drawn,
)
from tests.corpora import triggers_in, write_demo

SCAN_MS = 240_000


def shown_trigger(page):
    """What the card says on the screen: sentence, words and type."""
    _, document, sentence = page.locator(".place > *").all_inner_texts()
    words, name = page.locator(".ask b").all_inner_texts()
    start = int(card(page).get_attribute("data-card").split(":")[1])
    return f"{document}-{int(sentence.split()[-1]) - 1}", start, words, name


def test_import_scan_review_retrain_export(new_page, tmp_path):
    corpus = write_demo(tmp_path / "corpus")
    with Server(tmp_path / "home") as server:
        page = new_page()
        page.goto(server.url)
        press(page, "Choose a project")
        when_drawn(page.get_by_label("Project name")).fill("news")
        press(page, "Create project")
        expect(page.get_by_text("Upload the corpus's files")).to_be_visible()
        expect(page.get_by_text("Restore a backup")).to_have_count(0)
        when_drawn(page.locator("input[type=file]")).set_input_files(sorted(corpus.iterdir()))
        expect(page.get_by_text("8 documents, 95 sentences, 66 triggers")).to_be_visible()
        expect(page.locator(".sentence")).to_have_count(6)
        press(page, "Import")
        expect(page.get_by_text("Imported ")).to_be_visible()
        press(page, "Go to Train")
        press(page, "Start scan")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()

        # The scan survives its tab.
        address = page.url
        page.close()
        page = new_page()
        page.goto(address)
        expect(page.get_by_text("Learned from 380 original labels")).to_be_visible(timeout=SCAN_MS)
        press(page, "Go to Review")
        give_name(page, "Ann")

        accepted = []

        def review(keys):
            for key in keys:
                if key == "a":
                    sentence, start, words, name = shown_trigger(page)
                    accepted.append((sentence, start, start + len(words.split()), name))
                page.keyboard.press(key)
            wait_until_saved(page)

        review("aaxaausaxaaa")
        go(page, "Train")
        press(page, "Retrain")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        go(page, "Review")
        expect(card(page)).to_be_visible()
        review("axa")
        go(page, "Train")
        expect(page.get_by_text("on cached features")).to_be_visible(timeout=SCAN_MS)
        expect(page.locator(".headline")).to_contain_text("rose into the best 100")
        go(page, "Review")
        expect(card(page)).to_be_visible()
        review("aax")

        go(page, "Export")
        exported, original = [], []
        for split in ("train", "dev", "test"):
            with page.expect_download() as download:
                press(page, f"Download {split}")
            assert download.value.suggested_filename == f"{split}.jsonl"
            exported += triggers_in(download.value.path())
            original += triggers_in(corpus / f"{split}.jsonl")
        with page.expect_download() as download:
            press(page, "Backup of the whole project")
        go(page, "Projects")
        click_text(page, "Restore a backup")
        with page.expect_response("**/upload_file/**"):
            when_drawn(page.locator("input[type=file]")).set_input_files(download.value.path())
        page.get_by_label("A name for the restored project").fill("again")
        press(page, "Restore")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert (
        sum(each.accepted for each in Project(tmp_path / "home" / "again").status().values()) == 12
    )
    assert len(accepted) == 12
    assert sorted(exported) == sorted(original + accepted)


WATCH_KEYS = """() => {
  const card = () => [...document.querySelectorAll("*")]
    .map((node) => node.shadowRoot?.querySelector("article[data-card]")).find(Boolean);
  window.pressedOn = [];
  window.addEventListener("keyup", () => pressedOn.push(card()?.dataset.card), true);
  pressedOn.push(card().dataset.card);
}"""


def test_200_quick_keys_are_saved_on_their_cards_through_a_reload_and_a_restart(
    new_page, project, tmp_path
):
    key_for = {"accept": "a", "not_event": "x", "reject": "x", "unsure": "u"}
    keys = itertools.cycle("axxauxa")
    expected = []
    project.retraining.switch(on=False)  # its worker would outlive the server

    def burst(page, count):
        expect(card(page)).to_be_visible()
        page.evaluate(WATCH_KEYS)
        pressed = list(itertools.islice(keys, count))
        for key in pressed:
            page.keyboard.press(key)
        shown = page.evaluate("pressedOn")[:count]
        expected.extend(zip(shown, pressed, strict=True))

    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        start_reviewing(page, server.url, "Ann")
        burst(page, 70)
        page.reload()
        burst(page, 50)
        wait_until_saved(page)
        page.reload()  # so that the server dies before this session has sent anything
        expect(card(page)).to_be_visible()
        server.kill()
        burst(page, 40)
        expect(page.get_by_text("40 not saved yet")).to_be_visible()
        server.start()
        wait_until_saved(page)
        page.reload()
        burst(page, 40)
        server.kill()
        server.start()
        page.reload()
        wait_until_saved(page)

    with Project(project.folder).database.read() as connection:
        log = [entry.verdict for entry in verdicts.log(connection)]
    assert len({verdict.item for verdict in log}) == 200
    assert [(f"{v.sentence_id}:{v.shown.start}", key_for[v.decision]) for v in log] == expected
    assert {verdict.reviewer for verdict in log} == {"Ann"}
