"""A lead, two annotators and an adjudicator, each in a browser of their own."""

import hashlib
import json
import sys
import time
import zipfile

import pytest
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from ed_assist.core.corpus import Trigger
from ed_assist.project import Origin, Role
from ed_assist.runtime.paths import APP_FOLDER
from ed_assist.store.study import RoundCard
from ed_assist.web import workspace
from ed_assist.web.navigation import MENU
from tests.browser import (
    Server,
    card,
    choose,
    click_text,
    go,
    open_menu,
    press,
    wait_until_drawn,
    wait_until_saved,
    when_drawn,
)
from tests.corpora import triggers_in, write_demo
from tests.studies import PASSWORD, enrol, entry, open_round, real_cards, send

OPEN_BY_ADDRESS = """(path) => {
  history.pushState({}, "", path + location.search);
  dispatchEvent(new PopStateEvent("popstate"));
}"""
SOCKET_OPENS = """(url) => new Promise((tell) =>
  Object.assign(new WebSocket(url), { onopen: () => tell(true), onerror: () => tell(false) }))"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def fill(page, label, text):
    when_drawn(page.get_by_label(label)).fill(text)
    page.keyboard.press("Enter")


def choose_password(page):
    when_drawn(page.get_by_label("Password")).fill(PASSWORD)
    fill(page, "The same again", PASSWORD)
    expect(page.get_by_text("Signed in as")).to_be_visible()


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value


def shown(page):
    """The card as a person reads it: document, sentence, word and type."""
    return tuple(page.locator(".place span, .ask b").all_inner_texts())


def answer_all(page, count, key_for):
    answers = {}
    for _ in range(count):
        expect(card(page)).to_be_visible()
        seen = card(page).get_attribute("data-card"), *shown(page)
        answers[seen] = key_for(seen)
        page.keyboard.press(answers[seen])
    wait_until_saved(page)
    expect(card(page)).to_have_count(0)
    return answers


def test_a_team_goes_from_a_corpus_to_a_release_and_its_report(new_page, project, tmp_path):
    with Server(tmp_path / "home", project.folder) as server:
        lead = new_page()
        lead.goto(f"{server.url}/export")
        expect(lead.get_by_role("link", name="Review")).to_be_visible()
        expect(lead.get_by_role("link", name="Rounds")).to_have_count(0)
        press(lead, "Make this a study")
        press(lead, "Turn on accounts, with me as the lead")
        when_drawn(lead.get_by_label("Name")).fill("Lea")
        choose_password(lead)

        go(lead, "People")
        team = {}
        for name in ("Ann", "Bo", "Jo"):
            when_drawn(lead.get_by_label("Name", exact=True)).fill(name)
            if name == "Jo":
                choose(lead.get_by_label("Invite as"), "adjudicator")
            press(lead, "Invite")
            expect(lead.get_by_text(f"Send this link to {name}")).to_be_visible()
            expect(lead.get_by_text(f"{name}  ·  invited")).to_be_visible()
            if name == "Ann":  # the link outlasts a rerun of the page
                click_text(lead, "Only leads see the queue")
                wait_for(project.study.is_rounds_only)
                wait_until_drawn(lead)
            team[name] = new_page()
            team[name].goto(lead.locator("code").inner_text())
            choose_password(team[name])
        ann, bo, jo = team.values()
        expect(jo.get_by_text("You have no cards now")).to_be_visible()
        go(jo, "Words")
        expect(jo.get_by_text("only leads see the model's suggestions")).to_be_visible()
        go(jo, "Review")

        go(lead, "Rounds")
        fill(lead, "Cards of the challenge set", "18")
        press(lead, "Open the round")
        expect(lead.get_by_text("The round is open")).to_be_visible()
        for page in (ann, bo):
            page.reload()
            expect(page.locator(".left")).to_have_text("0 of 20 done")
            expect(page.locator(".evidence")).to_have_count(0)
        first = answer_all(
            ann, 20, lambda seen: "x" if int(seen[0].split(":")[0]) % 3 == 0 else "a"
        )
        differing = [each for each in sorted(first) if each[0] in real_words(project)][:5]
        other = {"a": "x", "x": "a"}
        changed = {each: other[first[each]] for each in differing[1:]} | {differing[0]: "u"}
        second = answer_all(bo, 20, lambda seen: changed.get(seen, first[seen]))
        assert list(first) != list(second)

        lead.reload()
        press(lead, "Close the round")
        expect(lead.get_by_text("Every card has been judged")).to_be_visible()
        press(lead, "Close it for good")
        expect(lead.get_by_text("Closed Round 1")).to_be_visible()
        go(jo, "Adjudicate")
        expect(jo.locator(".side b")).to_have_text(["Ann", "Bo"])
        rulings = answer_all(jo, 5, lambda seen: "x" if seen == differing[1] else "a")
        assert set(rulings) == set(differing)
        click_text(jo, "Overrule a settled case")
        open_menu(jo.get_by_label("The case"))
        jo.get_by_role("option").filter(has_not_text="·  not ").last.click()
        expect(card(jo)).to_be_visible()
        rulings[card(jo).get_attribute("data-card"), *shown(jo)] = "x"
        jo.keyboard.press("x")
        expect(jo.get_by_text("Your verdict is saved")).to_be_visible()

        go(lead, "Audit")
        fill(lead, "Sentences to draw", "4")
        press(lead, "Draw the sentences")
        expect(lead.get_by_text("The sentences are drawn")).to_be_visible()
        ann.goto(f"{server.url}/read")
        expect(ann.locator(".left")).to_have_text("0 of 4 done")
        when_drawn(ann.locator(".current .word:not(.labelled)").last).click()
        ann.keyboard.type("tattack\n")
        audit_find = shown(ann)
        ann.keyboard.type("a\n\n\n\n")
        expect(ann.get_by_text("The audit has been read")).to_be_visible()

        go(lead, "Releases")
        when_drawn(lead.get_by_label("The release's name")).fill("v1")
        press(lead, "Make the release")
        archive = zipfile.ZipFile(download(lead, "Download v1").path())
        go(lead, "Report")
        choose(lead.get_by_label("Of", exact=True), "v1")
        expect(lead.get_by_text("Release v1")).to_be_visible()
        as_json = download(lead, "JSON")
        assert as_json.suggested_filename == "v1-report.json"
        report = json.loads(as_json.path().read_bytes())
        page = download(lead, "HTML").path().read_text(encoding="utf-8")

    real = [each for each in first if each[0] in real_words(project)]
    kappa = cohen_kappa_score(*([said[each] for each in real] for said in (first, second)))
    assert (report["agreement"]["items"], report["agreement"]["kappa"]) == (
        18,
        pytest.approx(kappa),
    )
    assert (report["adjudicated"], report["overruled"]) == (6, 1)
    confirmed = [each[1:] for each in real if (first | rulings)[each] == "a"]
    expected = sorted(
        (f"{doc}-{int(at.split()[1]) - 1}", kind) for doc, at, _, kind in [*confirmed, audit_find]
    )
    archive.extractall(tmp_path / "release")
    original, added = write_demo(tmp_path / "original"), []
    totals = {row["split"]: row for row in report["revision"] if row["set"] == "total"}
    for split, row in totals.items():
        before, after = (
            triggers_in(x / f"{split}.jsonl") for x in (original, tmp_path / "release")
        )
        added += set(after) - set(before)
        assert row["ul_rate"] == pytest.approx(len(after) / len(before) - 1)
    assert sorted((each[0], each[3]) for each in added) == expected
    [audit] = report["audits"]
    assert (audit["found"], audit["remaining"]) == (1, (audit["population"] - 4) / 4)
    assert f"Cohen&#39;s κ was {kappa:.2f}" in page
    assert hashlib.sha256(archive.read("SHA256SUMS")).hexdigest() in page


def real_words(project):
    return {f"{each.sentence_id}:{each.trigger.start}" for each in real_cards(project, 1)}


def test_an_annotator_reaches_no_leads_page_or_download_and_nobodys_verdicts(
    new_page, project, tmp_path
):
    def signed_in(token):
        page = new_page()
        page.context.add_cookies(
            [{"name": workspace.cookie_of(project), "value": token, "url": server.url}]
        )
        return page

    tokens = {"Lea": enrol(project, "Lea", Role.LEAD)} | {
        x: enrol(project, x) for x in ("Ann", "Bo")
    }
    round_id = open_round(project)
    send(
        project,
        "Bo",
        *(
            entry(x, "accept", round_id, comment="Bo's secret")
            for x in real_cards(project, round_id)
        ),
    )
    with Server(tmp_path / "home", project.folder) as server:
        lead, ann, frames = signed_in(tokens["Lea"]), new_page(), []
        lead.goto(f"{server.url}/export")
        log = download(lead, "Log of verdicts")
        assert b"Bo's secret" in lead.request.get(log.url).body()
        assert ann.request.get(log.url).status == 401

        ann.on("websocket", lambda socket: socket.on("framereceived", lambda x: frames.append(x)))
        ann.goto(f"{server.url}/report")
        when_drawn(ann.get_by_label("Name")).fill("Ann")
        fill(ann, "Password", "not the password")
        expect(ann.get_by_role("alert")).to_contain_text("is wrong")
        fill(ann, "Password", PASSWORD)
        expect(card(ann)).to_be_visible()
        assert [
            x["httpOnly"]
            for x in ann.context.cookies()
            if x["name"] == workspace.cookie_of(project)
        ] == [True]
        assert ann.request.get(log.url).status == 403
        elsewhere = {"Origin": "http://localhost:1"}
        form = {"name": "Lea", "password": PASSWORD}
        assert ann.request.post(f"{server.url}/sign-in", form=form, headers=elsewhere).status == 403

        unblinding = "words", "read", "verdicts", "review_links"
        refusals = dict.fromkeys(unblinding, "You are in the blind round")
        refusals |= {"projects": "one project only"}
        for item in MENU[2:]:
            # As the back button does: by its address, without loading all the scripts again.
            ann.evaluate(OPEN_BY_ADDRESS, f"/{item.name}")
            expect(ann.get_by_role("heading", level=1)).to_have_text(item.title)
            expect(ann.get_by_text(refusals.get(item.name, "This page is for the"))).to_be_visible()
        ann.goto(f"{server.url}/export")
        press(ann, "Go to Review")
        expect(card(ann)).to_be_visible()
        received = b"".join(frames).replace(b'\\"', b'"')  # the answer is JSON inside JSON
        assert b"Blind round" in received
        assert b"secret" not in received
        assert b'"offers"' in received
        assert b'"confidence"' not in received

        go(lead, "People")
        lead.get_by_role("button", name="Remove").first.click()
        press(lead, "Remove from the project")
        expect(lead.get_by_text("Removed Ann")).to_be_visible()
        ann.keyboard.press("a")
        expect(ann.get_by_role("button", name="Sign in")).to_be_visible()
        assert b"Ann" not in lead.request.get(download_log(lead).url).body()


def download_log(page):
    go(page, "Export")
    return download(page, "Log of verdicts")


def test_a_document_is_read_through_by_keyboard(new_page, project, tmp_path, cli):
    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/read")
        fill(page, "Your name", "Ann")
        label = page.locator(".current .labelled").first
        flagged = label.inner_text()
        page.keyboard.press("a")
        expect(page.locator(".review-session .error")).to_have_text("Choose a word first.")
        when_drawn(label).click()
        page.keyboard.press("f")
        expect(page.locator(".tag.unsettled")).to_have_count(1)
        expect(page.locator(".review-session .error")).to_be_hidden()
        page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")
        page.keyboard.type("tacq\na")
        added = shown(page)
        page.keyboard.type("\nz")
        wait_until_saved(page)
        page.reload()
        expect(page.locator(".left")).to_contain_text("1 of")
        expect(page.locator(".current .tag", has_text="+Acquire")).to_have_count(1)

        page.keyboard.type("\n" * 11)
        expect(page.get_by_text("End of the document")).to_be_in_viewport()
        wait_until_saved(page)
        press(page, "Next")
        expect(page.locator(".left")).to_contain_text("0 of")
        place, sentence_id = shown(page), int(card(page).get_attribute("data-card").split(":")[0])
        page.reload()
        expect(page.locator(".place span")).to_have_text(list(place))
        rejected = RoundCard(sentence_id, Trigger(0, 1, "Die"), Origin.CONTROL)
        send(project, "Bo", entry(rejected, "not_event"))
        page.keyboard.press("ArrowRight")
        page.keyboard.type("tattack\na")
        expect(page.locator("mark .tag")).to_have_text("?Attack")
        expect(page.locator(".warning")).to_contain_text("someone judged it otherwise")
        open_menu(page.get_by_role("combobox", name="Document"))
        expect(page.get_by_role("option").first).to_contain_text("✓ read")
    assert added[1:4:2] == ("sentence 2", "Acquire")
    assert project.status()["train"].accepted == 1
    [flag] = json.loads(cli("report", project.folder, "--json").stdout)["flags"]
    assert flag["text"].startswith(flagged)


def test_a_public_server_without_accounts_lets_in_only_the_holder_of_its_link(
    new_page, empty_project, tmp_path, capfd
):
    with Server(tmp_path, empty_project.folder, "--url", "https://ed.example.org") as server:
        page = new_page()
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("Nobody has an account yet")
        stream = f"ws://127.0.0.1:{server.port}/_stcore/stream"
        assert not page.evaluate(SOCKET_OPENS, stream)
        [link] = [x for x in capfd.readouterr().err.split() if "/join" in x]
        page.goto(link.replace("https://ed.example.org", server.url))
        when_drawn(page.get_by_label("Name")).fill("Lea")
        choose_password(page)
        assert page.evaluate(SOCKET_OPENS, stream)


def test_streamlit_run_refuses_a_project_with_accounts(new_page, empty_project):
    token = enrol(empty_project, "Lea", Role.LEAD)
    script = APP_FOLDER / "streamlit_app.py"
    command = [sys.executable, "-m", "streamlit", "run", script, "--server.headless=true"]
    with Server(empty_project.folder.parent, command=[*command, "--server.port"]) as server:
        page = new_page()
        page.context.add_cookies(
            [{"name": workspace.cookie_of(empty_project), "value": token, "url": server.url}]
        )
        page.goto(f"{server.url}/corpus?project={workspace.key_of(empty_project.folder)}")
        expect(page.locator(".notice")).to_contain_text("ed-assist serve")
        expect(page.locator("input[type=file]")).to_have_count(0)
