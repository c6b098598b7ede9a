import pytest
from playwright.sync_api import expect

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.kinds import CORRECTIONS
from ed_assist.review import labels
from ed_assist.store import suggestions
from tests.browser import Server, click_text, start_reviewing, wait_until_saved
from tests.corpora import json_lines, oneie_line
from tests.studies import correction, send

ASSAULT, INJURED, TALKS = Trigger(0, 2, "Attack"), Trigger(4, 5, "Die"), Trigger(1, 2, "Meet")


@pytest.fixture
def doubted(project, tmp_path):
    """The demo and one more document, whose two sentences have a wrong label to each card."""
    first = oneie_line("the assault left 38 injured in raids", (0, 2, "Attack"), (4, 5, "Die"))
    second = oneie_line("Peace talks are far off", (1, 2, "Meet"), number=1)
    victim = {"entity_id": "E1", "role": "Victim", "text": "38"}
    first["event_mentions"][1]["arguments"] = [victim]
    (file := tmp_path / "extra-dev.jsonl").write_bytes(json_lines(first, second))
    project.import_files(file)
    *_, one, two = labels.all_sentences(project.database)
    rows = [
        (one.id, Correction(INJURED, None), LabelEvidence(0.8, 0.9, "never labelled elsewhere")),
        (two.id, Correction(TALKS, None), LabelEvidence(0.6, 0.5)),
    ]
    with project.database.write() as connection:
        suggestions.replace_current(connection, CORRECTIONS, rows)
    project.set_event_type("Injure")
    return project


def test_labels_are_corrected_on_their_cards_and_in_any_text(new_page, doubted, tmp_path):
    *_, one, two = labels.all_sentences(doubted.database)
    with Server(tmp_path / "home", doubted.folder) as server:
        page = new_page()
        ask, tags, type_ = page.locator(".ask"), page.locator(".text .tag"), page.keyboard.type
        start_reviewing(page, server.url, "Ann")
        click_text(page, "Doubtful labels")
        expect(ask).to_have_text("Remove the label Die from injured ?")
        expect(page.locator(".evidence")).to_have_text(
            "80% confidenceWhy: never labelled elsewhere"
        )
        expect(page.locator(".dependents")).to_contain_text('argument Victim "38"')

        page.locator(".word", has_text="assault").click()
        page.keyboard.press("ArrowRight")
        expect(ask).to_have_text("Move Attack from the assault to assault ?")
        type_("atinjure\n")
        expect(ask).to_have_text("Change injured from Die to Injure ?")
        type_("a")
        assert tags.all_inner_texts() == ["✎Attack", "✎Injure", "Meet"]
        wait_until_saved(page)
        type_("z")
        assert tags.all_inner_texts() == ["✎Attack", "Die", "Meet"]
        type_("ax")
        expect(page.get_by_text("No doubtful labels are left")).to_be_visible()

        assert not send(doubted, "Bo", correction(two.id, TALKS, None, "unsure", comment="Far?"))
        page.goto(f"{server.url}/read?doc={one.document_id}")
        expect(tags).to_have_text(["✎Attack", "✎Injure", "?Meet"])
        page.locator(".word", has_text="raids").click()
        type_("tattack\naetmeet\na")
        assert tags.all_inner_texts() == ["✎Attack", "✎Injure", "+Meet", "?Meet"]
        type_("eda")
        tags.last.click()
        expect(page.locator(".side")).to_have_text(["Annkept", "Boopen questionFar?"])
        page.keyboard.press("Shift+E")
        type_("u")
        assert tags.all_inner_texts() == ["✎Attack", "?Die", "?Meet"]
        wait_until_saved(page)
        page.reload()
        tags.get_by_text("?Die").click()
        page.get_by_role("button", name="Take back my question").click()
        expect(tags).to_have_text(["✎Attack", "✎Injure", "?Meet"])
        wait_until_saved(page)
    with doubted.database.read() as connection:
        [revised] = labels.with_outcomes([one], labels.outcomes(connection))
    assert sorted(revised.sentence.triggers) == [Trigger(1, 2, "Attack"), Trigger(4, 5, "Injure")]
