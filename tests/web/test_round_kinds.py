"""A round of labels and a round of links, from the Rounds page to adjudication."""

from playwright.sync_api import expect

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.link import Link, Relation
from tests.browser import Server, card, click_text, go, start_reviewing, wait_until_saved
from tests.studies import correction, real_cards, send
from tests.study.test_kinds import answer, linked, open_round  # noqa: F401


def test_labels_and_links_go_through_a_round_and_adjudication(new_page, linked, tmp_path):  # noqa: F811
    ate = Trigger(6, 7, "OCCURRENCE")
    send(linked, "Cy", correction(3, ate, None, "unsure"))
    linked.study.switch(on=True)
    on_labels = open_round(linked, "label", questioned=1)
    on_links = open_round(linked, "link", "Second", suggested=1)
    [label], [link] = (real_cards(linked, x) for x in (on_labels, on_links))
    answer(linked, "Bo", on_labels, (label, Correction(ate, None)))
    answer(linked, "Bo", on_links, (link, Link(*link.label.pair, Relation.INCLUDES)))
    with Server(tmp_path / "home", linked.folder) as server:
        page = new_page()
        start_reviewing(page, server.url, "Ann")
        for name, key in (("First", "x"), ("Second", "a")):
            expect(page.get_by_text(f"Blind round: {name}")).to_be_visible()
            for done in range(2):  # a card and a check
                expect(page.locator(".left")).to_have_text(f"{done} of 2 done")
                expect(card(page)).to_be_visible()
                expect(page.locator(".evidence, .side")).to_have_count(0)
                page.keyboard.press(key)
        expect(page.get_by_text("You have judged all your cards")).to_be_visible()
        wait_until_saved(page)
        for round_id in (on_labels, on_links):
            linked.rounds.close(round_id)

        go(page, "Adjudicate")
        expect(page.get_by_text("Links are unsettled too: 1.")).to_be_visible()
        expect(page.locator(".side b")).to_have_text(["Ann", "Bo"])
        expect(page.locator(".ask")).to_contain_text("Remove the label")
        page.keyboard.press("x")
        wait_until_saved(page)
        click_text(page, "Unsettled links")
        expect(page.locator(".side")).to_have_text(["Annbefore", "Boincludes"])
        page.keyboard.press("a")
        expect(page.get_by_text("No link is unsettled")).to_be_visible()
    report = linked.study.report()
    for part in (report["labels"], report["links"]):
        assert (part["agreement"]["items"], part["adjudicated"], part["unsettled"]) == (1, 1, 0)
        assert part["reviewers"][0]["checks_passed"] == 1
    assert (
        report["labels"]["revision"][0]["removed"],
        report["links"]["revision"][0]["added"],
    ) == (0, 1)
