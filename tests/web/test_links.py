"""Temporal links, from import to export, with nothing but the browser."""

import zipfile

from playwright.sync_api import expect

from tests.browser import Server, card, give_name, go, press, wait_until_saved, when_drawn
from tests.stories import write_corpus


def test_import_scan_review_export(new_page, empty_project, tmp_path):
    def keys(*pressed):
        for key in pressed:
            page.keyboard.press(key)

    table = write_corpus(tmp_path / "corpus")
    with Server(tmp_path, empty_project.folder, forked_jobs=True) as server:
        page = new_page()
        page.goto(f"{server.url}/corpus")
        page.locator("input[type=file]").set_input_files(sorted((tmp_path / "corpus").iterdir()))
        expect(page.get_by_text("8 documents")).to_be_visible()
        expect(page.get_by_role("link", name="Review links")).to_have_count(0)
        press(page, "Import")
        when_drawn(page.locator("a[href$='/links']")).click()
        expect(page.get_by_text("Contradictions: 1")).to_be_visible()
        when_drawn(page.locator("input[type=file]")).set_input_files(table)
        expect(page.get_by_text("dense.txt")).to_be_visible()
        press(page, "Add the table")
        expect(page.get_by_text("6 fully and 2 partly annotated")).to_be_visible()
        press(page, "Scan for links")
        expect(page.get_by_text("1 implied and 3 predicted")).to_be_visible(timeout=240_000)
        press(page, "Review links")
        give_name(page, "Ann")

        expect(card(page).locator("mark")).to_have_text(["arrived", "spoke"])
        expect(card(page)).to_contain_text("Since arrived before “ate” (sentence 1), and “ate”")
        expect(page.locator(".graph .stressed")).to_have_count(2)
        keys("a", "2", "a", "a")  # the last is against the one before, which is not yet sent
        expect(page.locator(".ask")).to_have_text("ate is before slept ?")
        expect(page.locator(".contradiction")).to_contain_text("(sentence 1) after slept")
        expect(page.locator(".contradiction")).to_contain_text("Nothing was saved")
        wait_until_saved(page)
        keys("z")
        expect(page.locator(".ask")).to_have_text("arrived is before slept ?")
        keys("x", "a", "4", "a")
        expect(page.get_by_text("No links are left")).to_be_visible()
        wait_until_saved(page)

        when_drawn(page.get_by_role("radio", name="My verdicts")).click()
        expect(page.locator(".left")).to_have_text("4 cards left")
        keys("s", "s", "s")
        expect(page.locator(".ask")).to_have_text("spoke is included in slept ?")
        keys("z", "2", "a")  # "ate" after "slept" does not fit her "is included"
        expect(page.locator(".contradiction")).to_contain_text("(sentence 1) is included slept")
        expect(page.locator(".contradiction")).to_contain_text("Nothing was saved")
        keys("z", "u")
        wait_until_saved(page)

        go(page, "Export")
        expect(page.get_by_text("links added: 3")).to_be_visible()
        expect(page.get_by_text("disputed, and so left out: 1.")).to_be_visible()
        with page.expect_download() as download:
            press(page, "Download the added links as CSV")
        assert "spoke,is included,slept,Ann" in download.value.path().read_text("utf-8")
        with page.expect_download() as download:
            press(page, "Download train")
        revised = zipfile.ZipFile(download.value.path()).read("open.tml").decode().splitlines()
    original = (tmp_path / "corpus/open.tml").read_text("utf-8").splitlines()
    added = [(3, "BEFORE", 1, 3), (4, "BEFORE", 2, 4), (5, "IS_INCLUDED", 3, 4)]
    line = '<TLINK lid="l{}" relType="{}" eventInstanceID="ei{}" relatedToEventInstance="ei{}"/>'
    assert revised == [*original[:-1], *(line.format(*link) for link in added), original[-1]]
