import json
import re
from dataclasses import replace
from hashlib import blake2b
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from ed_assist.jobs.retraining import VERDICTS_PER_RETRAINING
from ed_assist.project import CardFilter, JobState, Origin, Role
from ed_assist.review import history
from ed_assist.review.cards import next_batch
from ed_assist.store import tables
from ed_assist.store.study import RoundCard
from ed_assist.web import workspace
from tests.browser import (
    Server,
    card,
    choose,
    click_text,
    give_name,
    go,
    press,
    start_reviewing,
    wait_until_saved,
    when_drawn,
)
from tests.jobs.test_jobs import wait_for
from tests.kills import logged
from tests.scans import mark_scan, start_job
from tests.studies import enrol, entry, open_round, send


@pytest.fixture
def server(project, tmp_path):
    project.retraining.switch(on=False)  # it would change the queue that a test has read
    with Server(tmp_path / "home", project.folder) as running:
        yield running


@pytest.fixture
def page(new_page, server):
    page = new_page()
    start_reviewing(page, server.url, "Ann")
    return page


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def standing(page, project):
    wait_until_saved(page)
    return [x.verdict for x in reversed(history.entries(project.database))]


def key_of(page):
    return card(page).get_attribute("data-card")


def tick_first_row(page):
    table = page.get_by_test_id("stDataFrame")
    when_drawn(table.get_by_test_id("glide-cell-1-0"))  # there once the grid has drawn
    box = table.bounding_box()
    page.mouse.click(box["x"] + 16, box["y"] + 50, delay=50)


def test_type_span_reason_and_comment_are_changed_by_keyboard(page, project):
    keys(page, "t")
    page.keyboard.type("acq")
    keys(page, "Enter", "Shift+ArrowRight", "5", "m")
    page.keyboard.type("a tax, as usual")  # full of shortcuts
    keys(page, "Enter", "a")
    [verdict] = standing(page, project)
    assert verdict.accepted == replace(verdict.shown, end=verdict.shown.end + 1, type="Acquire")
    assert (verdict.reason, verdict.comment) == ("light verb", "a tax, as usual")


def test_a_click_adds_a_trigger_and_leaves_the_card_in_place(page, project):
    before = key_of(page)
    word = page.locator(".context .word:not(.labelled)").first
    text = word.inner_text()
    word.click()
    keys(page, "a")
    [verdict] = standing(page, project)
    assert verdict.evidence is None
    assert history.entries(project.database)[0].text == text
    assert key_of(page) == before
    expect(page.locator(".tag", has_text="+")).to_have_count(1)


def test_undo_walks_back_through_verdicts_and_skips_even_after_a_reload(page, project):
    seen = []
    for key in "asx":
        seen.append(key_of(page))
        keys(page, key)
    assert len(standing(page, project)) == 2
    page.reload()
    expect(card(page)).to_be_visible()
    for expected in reversed(seen):
        keys(page, "z")
        assert key_of(page) == expected
    assert standing(page, project) == []
    keys(page, "x")
    assert key_of(page) == seen[1]


def test_a_sentences_other_card_comes_next_and_its_no_spares_a_label_moved_there(page, project):
    for _ in range(50):
        if page.locator(".current .queued").count() != 1:
            keys(page, "s")
    first, marked = key_of(page), page.locator(".current .queued").inner_text()
    keys(page, "x")
    second, its_type = key_of(page), page.locator(".ask .type").inner_text()
    assert second.split(":")[0] == first.split(":")[0]
    assert page.locator("mark .word").first.inner_text() == marked

    keys(page, "z")
    distance = int(second.split(":")[1]) - int(first.split(":")[1])
    page.locator("mark .word").first.click()
    keys(page, *["ArrowLeft" if distance < 0 else "ArrowRight"] * abs(distance))
    page.keyboard.type("tmeet\na" if its_type == "Acquire" else "tacquire\na")
    wait_until_saved(page)
    for _ in range(100):
        if key_of(page) != second:
            keys(page, "s")
    expect(page.locator(".reject")).to_contain_text(f"Not also {its_type}")
    keys(page, "x")
    assert [x.decision for x in standing(page, project)] == ["accept", "reject"]
    assert sum(split.accepted for split in project.status().values()) == 1


def test_a_verdict_that_would_not_mean_what_the_screen_says_is_stopped(page, project):
    for pressed, message in [
        (["ArrowLeft"] * 2 + ["x"], "Press Esc to go back to that word"),
        (["9", "a"], "reason for the opposite verdict"),
        (["n", "x"], "You are adding a trigger"),
    ]:
        while key_of(page).endswith(":0"):  # the span must be able to leave its word
            keys(page, "s")
        keys(page, *pressed)
        expect(page.locator(".review-session .error")).to_contain_text(message)
        keys(page, "Escape")
    assert standing(page, project) == []


def test_a_stray_click_keeps_the_comment(page, project):
    page.keyboard.type("mnote\n")
    page.locator(".context .word").first.click()
    keys(page, "Escape", "a")
    assert [verdict.comment for verdict in standing(page, project)] == ["note"]


def test_a_held_key_or_a_double_click_decides_one_card(page, project):
    for _ in range(5):
        page.keyboard.down("a")
    page.keyboard.up("a")
    assert len(standing(page, project)) == 1
    page.get_by_role("button", name="Accept").dblclick()
    assert len(standing(page, project)) == 2


@pytest.mark.on_both
def test_two_people_at_once_get_different_cards(page, new_page, server, project):
    skipped = key_of(page)
    keys(page, "s", "x")
    wait_until_saved(page)
    other = new_page()
    start_reviewing(other, server.url, "Bo")
    keys(page, "z", "z")
    assert key_of(page) == skipped != key_of(other)
    for _ in range(16):
        keys(page, "x")
        keys(other, "x")
        wait_until_saved(page)
        wait_until_saved(other)
    verdicts = standing(page, project)
    assert len({(verdict.sentence_id, verdict.shown.start) for verdict in verdicts}) == 32
    assert sum(verdict.reviewer == "Bo" for verdict in verdicts) == 16


def test_a_filter_changes_the_cards_gives_the_keys_back_and_survives_a_reload(page, project):
    document = project.suggestions("dev")[0].doc
    when_drawn(page.get_by_label("Document")).fill(document)
    keys(page, "Enter")
    expect(page.locator(".left")).to_have_text(re.compile(r"^\d\d? cards"))
    keys(page, "x")
    wait_until_saved(page)
    assert [x.document for x in history.entries(project.database)] == [document]
    page.reload()
    expect(page.locator(".place")).to_contain_text(document)


def contrast(element):
    """WCAG's ratio between an element's text and its background."""

    def luminance(name):
        colour = element.evaluate("(node, name) => getComputedStyle(node)[name]", name)
        shares = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        linear = [x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shares]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, ["color", "backgroundColor"]))
    return (lighter + 0.05) / (darker + 0.05)


def test_a_dark_phone_shows_a_long_type_the_filters_and_accept(new_page, server, project):
    project.set_event_type("Justice" + "ArrestJailDetain" * 5)
    page = new_page(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 664})
    page.goto(f"{server.url}/review?split=dev")
    give_name(page, "Ann")
    expect(page.locator(".accept")).to_be_in_viewport(ratio=1)
    assert contrast(page.locator("[data-tag]")) >= 4.5
    page.locator(".context .word").first.click()
    page.keyboard.type("tjustice\na")
    expect(page.locator(".tag", has_text="+Justice")).to_be_attached()
    assert page.locator(".text").evaluate("(text) => text.scrollWidth <= text.clientWidth")


def test_a_card_shows_its_heat_map_its_file_a_use_just_rejected_and_opens_its_word(page):
    expect(page.locator("aside h4").first).to_have_text("Nearest labelled uses")
    keys(page, "i")
    expect(page.locator(".source")).to_contain_text("No entities.")
    keys(page, "h")
    column = page.locator(".heat th.asked").evaluate("(cell) => cell.cellIndex")
    cell = page.locator(".heat tr").nth(1).locator("> *").nth(column)
    expect(page.locator(".evidence b")).to_have_text(f"{cell.inner_text()}%")

    rejected_in = {}  # each word's sentence
    for _ in range(100):
        word, sentence = page.locator(".ask b").first.inner_text(), key_of(page).split(":")[0]
        if rejected_in.get(word, sentence) != sentence:
            break
        if "Not an event" in page.locator(".reject").inner_text():
            rejected_in[word] = sentence
        keys(page, "x")
    expect(page.locator("[data-rejected] .tag")).to_have_text("not an event")
    expect(page.locator(".source")).to_have_count(0)
    word = page.locator("mark .word").first.inner_text()
    keys(page, "o")
    expect(page.get_by_role("heading", level=1, name="Words")).to_be_visible()
    assert parse_qs(urlsplit(page.url).query)["word"] == [word]


def test_a_card_has_one_figure_and_forecasts_wait_for_verdicts(page, project):
    best = project.suggestions()[0]
    evidence = f"{round(100 * best.confidence)}% confidenceWhy: {best.why}"
    expect(page.locator(".evidence")).to_have_text(evidence)
    keys(page, *"a" * 12)
    assert standing(page, project)[0].evidence.accept_probability == best.accept_probability
    expect(page.locator(".advice")).to_be_hidden()
    keys(page, *"a" * 8, *"x" * 12)
    expect(page.locator(".advice")).to_contain_text(re.compile(r"About \d+ of the next 100 cards"))
    wait_until_saved(page)  # or Overview would save the rest, and run again with a notice

    go(page, "Overview")
    figures = ["20 missed triggers", re.compile(r"\d+ cards")]  # three random cards tell nothing
    expect(page.locator(".headline")).to_have_text(figures)
    expect(page.get_by_text("points, over 32 cards")).to_be_attached()
    expect(page.get_by_text(re.compile(r"About \d+ of the best 100 cards"))).to_be_visible()
    choose(page.get_by_role("combobox", name="Goal"), "Find 99%")
    expect(page.locator(".notice")).to_contain_text("of 99%")
    when_drawn(page.get_by_role("link", name="Audit what the queue lacks")).click()
    expect(page.get_by_role("button", name="Draw the sentences")).to_be_visible()


def test_a_past_verdict_is_found_and_settled_or_changed(page, project):
    keys(page, "m")
    page.keyboard.type("zebra")
    keys(page, "Enter", "u", "x")
    keys(page, "ArrowRight", "ArrowRight", "m")
    page.keyboard.type("okapi\na")
    wait_until_saved(page)
    best = next_batch(project.database, "Bo", CardFilter()).suggestions[0]
    untouched = RoundCard(best.sentence_id, best.label, Origin.CONTROL)
    send(project, "Bo", entry(untouched, "unsure", reason="light verb", comment="giraffe"))
    go(page, "Verdicts")
    expect(page.get_by_text("4 of 4 verdicts")).to_be_visible()
    for search, key, expected in [
        ("ZEBRA", "a", ("accepted", "", "zebra")),
        ("giraffe", "a", ("accepted", "", "")),
        ("okapi", "x", ("not_event", "", "okapi")),
    ]:
        when_drawn(page.get_by_role("textbox", name="Search")).fill(search)
        keys(page, "Enter")
        expect(page.get_by_text("Your verdict is saved.")).to_have_count(0)
        expect(page.get_by_text("1 of 4 verdicts")).to_be_visible()
        tick_first_row(page)
        expect(card(page)).to_be_visible()
        keys(page, key)
        expect(page.get_by_text("Your verdict is saved.")).to_be_visible()
        latest = history.entries(project.database)[0]
        assert (latest.state, latest.verdict.reason, latest.verdict.comment) == expected
    assert sum(split.unsettled for split in project.status().values()) == 0


def test_a_waiting_annotator_gets_a_round_and_hears_when_it_closes(new_page, project, server):
    enrol(project, "Lea", Role.LEAD)
    project.study.set_rounds_only(on=True)
    page = new_page()
    cookie = {"name": workspace.cookie_of(project), "value": enrol(project, "Ann")}
    page.context.add_cookies([cookie | {"url": server.url}])
    page.route("**/verdicts", lambda route: route.abort())  # so that the verdict stays unsent
    page.goto(f"{server.url}/review")
    expect(page.get_by_text("You have no cards now")).to_be_visible()
    round_id = open_round(project, ["Ann"], reviewers=1)
    expect(card(page)).to_be_visible()
    project.rounds.close(round_id)
    keys(page, "x")
    expect(page.get_by_text("Your verdict is saved.")).to_be_visible()
    expect(page.get_by_text('closed the blind round "First"')).to_be_visible()
    assert [verdict.round_id for verdict in logged(project)] == [round_id]


def test_verdicts_left_in_the_outbox_are_saved_from_any_page(page, server, project):
    server.kill()
    keys(page, "a", "a")
    # Every release must use these keys, or an upgrade would strand what waits in an outbox.
    scope = blake2b(f'["{project.uid}","Ann"]'.encode(), digest_size=6).hexdigest()
    waiting = {
        key: json.loads(value)["uid"]
        for key, value in page.evaluate("Object.entries(localStorage)")
        if key.startswith("ed-assist:")
    }
    assert list(waiting) == [f"ed-assist:outbox:{scope}:{uid}" for uid in waiting.values()]
    page.goto("about:blank")
    with project.database.write() as connection:  # as after an upgrade, which gives it a new outbox
        connection.execute(update(tables.project).values(outbox_ids=None))
    server.start()
    page.goto(f"{server.url}/export")
    expect(page.get_by_text("Your verdict is saved.")).to_be_visible()
    saved = [x.verdict.uid for x in history.entries(project.database)]
    assert len(saved) == 2
    assert set(saved) == set(waiting.values())


def test_the_app_retrains_by_itself_behind_the_card_until_it_is_switched_off(
    new_page, project, tmp_path
):
    worst = project.suggestions()[1 - VERDICTS_PER_RETRAINING :]
    project.decide([(x.id, "reject") for x in worst], reviewer="Bo")
    with Server(tmp_path / "home", project.folder, forked_jobs=True) as server:
        page, lead = new_page(), new_page()
        start_reviewing(page, server.url, "Ann")
        expect(page.locator(".advice")).to_contain_text("About")
        expect(page.locator(".advice")).not_to_contain_text("retrain")
        keys(page, "a")
        on_screen = key_of(page)
        wait_for(project, lambda job: job.id == 2 and job.state is JobState.DONE)
        assert project.scans.last_summary().accepted == 1

        lead.goto(f"{server.url}/train")
        expect(lead.get_by_role("button", name="Retrain", exact=True)).to_be_enabled()
        expect(lead.get_by_text("The app retrains as you review")).to_be_visible()
        click_text(lead, "Retrain automatically")
        expect(lead.get_by_text("Only the Retrain button")).to_be_visible()
        assert not project.retraining.is_switched_on()

        left = project.queue.status().cards_left
        keys(page, "s", "z")  # asks for cards, which now come from the new scan
        expect(page.locator(".left b")).to_have_text(f"{left:,}")
        assert key_of(page) == on_screen


def test_early_cards_are_offered_and_those_who_run_out_get_more_without_a_reload(
    new_page, server, project
):
    page = new_page()
    mark_scan(project, provisional=True)
    start_job(project)
    page.goto(f"{server.url}/train")
    press(page, "Go to Review")
    give_name(page, "Ann")
    expect(page.locator(".left")).to_contain_text("early cards left")
    expect(page.locator(".advice")).to_contain_text("The scan goes on")

    others = project.suggestions()
    project.decide([(x.id, "reject") for x in others], reviewer="Bo")
    page.reload()
    expect(page.locator("article.empty")).to_contain_text("More cards are coming")
    project.decide([(x.id, "undo") for x in others[:40]], reviewer="Bo")
    mark_scan(project, provisional=False)
    expect(card(page)).to_be_visible()
    expect(page.locator(".left")).not_to_contain_text("early")
