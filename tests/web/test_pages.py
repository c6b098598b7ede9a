import http.client
import sys
from dataclasses import replace

from playwright.sync_api import expect

from ed_assist import Project, demo
from ed_assist.core.corpus import Split
from ed_assist.formats import oneie
from ed_assist.runtime.paths import APP_FOLDER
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
from tests.corpora import json_lines, oneie_line

MARKUP = "<script>x</script><img/src=/y> $5 and $6 ![x](y) **b**"


def upload(page, name, data):
    file = {"name": name, "mimeType": "application/json", "buffer": data}
    # Once there is a corpus, a second uploader below takes lists of ids.
    when_drawn(page.locator("input[type=file]").first).set_input_files(file)


def test_markup_in_a_corpus_and_in_names_shows_as_typed(new_page, tmp_path):
    def marked_up(sentence):
        triggers = tuple(replace(x, type=MARKUP + x.type) for x in sentence.triggers)
        return replace(sentence, tokens=(*sentence.tokens, MARKUP), triggers=triggers)

    data = oneie.write(
        [
            replace(doc, id=MARKUP + doc.id, sentences=tuple(map(marked_up, doc.sentences)))
            for doc in demo.documents(Split.DEV)
        ]
    )
    (tmp_path / "dev.jsonl").write_bytes(data)
    project = Project(tmp_path / "$1 and $2 ![x](y)", create=True)
    project.import_files(tmp_path / "dev.jsonl")
    project.set_event_type(MARKUP, MARKUP)
    project.scan()
    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        start_reviewing(page, server.url, MARKUP)
        page.keyboard.press("h")
        for part in (
            ".current",
            ".place",
            ".ask",
            "aside h3",
            ".heat",
            ".why",
            ".reviewer",
            "[data-testid=stSidebar]",
        ):
            expect(page.locator(part)).to_contain_text(MARKUP)
        page.keyboard.press("a")
        wait_until_saved(page)
        for name, shown_in in [
            ("Overview", ".ytick"),
            ("Train", ".notice"),
            ("Event types", ".notice"),
        ]:
            go(page, name)
            expect(page.locator(shown_in, has_text=MARKUP)).to_be_visible()
        go(page, "Corpus")
        upload(page, "more.jsonl", data)
        expect(page.locator(".sentence").first).to_contain_text(MARKUP)
        assert not [url for url in fetched if url.endswith("/y") or server.url not in url]


def test_empty_pages_say_what_to_do_and_a_bad_upload_stores_nothing(
    new_page, empty_project, tmp_path
):
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.goto(server.url)
        for name, button in [
            ("Review", "Import a corpus"),
            ("Verdicts", "Import a corpus"),
            ("Train", "Import a corpus"),
            ("Export", "Import a corpus"),
            ("Overview", "Import a corpus"),
        ]:
            go(page, name)
            expect(page.get_by_role("button", name=button)).to_be_visible()
        go(page, "Corpus")
        upload(page, "dev.jsonl", json_lines(oneie_line("Fine")) + b"{broken")
        expect(page.locator(".notice.error")).to_contain_text("dev.jsonl, line 2")
        expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    assert empty_project.status() == {}


def test_an_encoding_a_draw_lists_and_a_withdrawal_on_the_corpus_page(
    new_page, empty_project, tmp_path
):
    lines = (oneie_line("Café burnt", (1, 2, "Fire"), doc=f"d{n}") for n in range(10))
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/corpus")
        upload(page, "all.jsonl", json_lines(*lines).decode().encode("cp1252"))
        expect(page.locator(".notice.error")).to_contain_text("not UTF-8")
        when_drawn(page.get_by_label("Encoding")).fill("cp1252")
        page.keyboard.press("Enter")
        expect(page.locator(".sentence").first).to_contain_text("Café")
        expect(page.get_by_text("Event types (1): Fire")).to_be_visible()
        press(page, "Import")
        click_text(page, "Split by document")
        press(page, "Draw the splits")
        press(page, "Replace the splits")
        expect(page.get_by_text("8 in train, 1 in dev, 1 in test")).to_be_visible()
        press(page, "Undo the draw")
        expect(page.get_by_text("10 in train, 0 in dev, 0 in test")).to_be_visible()
        ids = {
            "name": "test.txt",
            "mimeType": "",
            "buffer": b"d0\nd1\nd2\nd3\nd4\nd5\nd6\nd7\nd8\nd9",
        }
        with page.expect_response("**/upload_file/**"):
            page.get_by_test_id("stForm").locator("input[type=file]").set_input_files(ids)
        expect(page.get_by_text("test.txt")).to_be_visible()
        press(page, "Use these lists")
        expect(page.get_by_text("0 in train, 0 in dev, 10 in test")).to_be_visible()
        press(page, "Withdraw")
        press(page, "Withdraw from the project")
        expect(page.get_by_text("Withdrew all.jsonl")).to_be_visible()
    assert empty_project.status() == {}


def test_one_of_many_files_can_be_moved_or_withdrawn(new_page, empty_project, tmp_path):
    def row(name):
        line = page.get_by_text(f"{name}  ·  oneie")
        return page.get_by_test_id("stHorizontalBlock").filter(has=line).last

    for name in "abcde":
        (file := tmp_path / f"{name}.jsonl").write_bytes(json_lines(oneie_line(name, doc=name)))
        empty_project.import_files(file)
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/corpus")
        click_text(page, "Show these 5 files")
        choose(row("c.jsonl").get_by_role("combobox"), "dev")
        expect(page.get_by_text("Show these 4 files")).to_be_visible()
        when_drawn(row("d.jsonl").get_by_role("button", name="Withdraw")).click()
        press(page, "Withdraw from the project")
        expect(page.get_by_text("Withdrew d.jsonl.")).to_be_visible()
    splits = {row.summary.name[0]: row.split for row in empty_project.corpus.file_rows()}
    assert splits == {"a": "train", "b": "train", "c": "dev", "e": "train"}


def test_a_form_sent_without_its_file_says_so(new_page, project, tmp_path):
    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        for path, expander, button in [
            ("committee", None, "Add the system"),
            ("projects", "Restore a backup", "Restore"),
        ]:
            page.goto(f"{server.url}/{path}")
            if expander:
                click_text(page, expander)
            press(page, button)
            expect(page.locator(".notice.error")).to_contain_text("Choose a file first.")


def test_an_unsaved_guideline_waits_while_another_type_is_chosen(new_page, empty_project, tmp_path):
    empty_project.set_event_type("Attack")
    empty_project.set_event_type("Die", "Any death.")
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/event_types")
        guideline = page.get_by_label("Guideline", exact=True).first
        when_drawn(guideline).fill("Violence")
        choose(page.get_by_role("combobox"), "Die")
        expect(guideline).to_have_value("Any death.")
        expect(page.get_by_text("Not saved yet: Attack.")).to_be_visible()
        choose(page.get_by_role("combobox"), "Attack")
        expect(guideline).to_have_value("Violence")
        expect(page.get_by_label("Guideline", exact=True)).to_have_count(1)
        when_drawn(guideline).fill("Violence only.")
        press(page, "Save the guideline")
        expect(page.get_by_text("Saved the guideline of Attack.")).to_be_visible()
        expect(page.get_by_text("Not saved yet")).to_have_count(0)
    saved = {x.name: x.guideline for x in empty_project.event_types.listed()}
    assert saved == {"Attack": "Violence only.", "Die": "Any death."}


def test_review_says_when_the_format_cannot_hold_a_trigger(new_page, project, tmp_path):
    converted = Project(tmp_path / "dygie", create=True)
    converted.import_files(*project.export(tmp_path / "out", split="dev", format="dygie"))
    converted.scan(detector=project.save_detector(tmp_path / "detector"))
    with Server(tmp_path / "home", converted.folder) as server:
        page = new_page()
        start_reviewing(page, server.url, "Ann")
        page.keyboard.press("Shift+ArrowRight")
        page.keyboard.press("a")
        warning = page.locator(".review-session .warning")
        expect(warning).to_contain_text("in dygie a trigger is one token", timeout=40_000)
        page.keyboard.press("z")
        expect(warning).to_be_hidden()


def test_types_guidelines_and_the_splits_to_revise_reach_review(new_page, project, tmp_path):
    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/event_types")
        when_drawn(page.get_by_label("Name", exact=True)).fill("Marry")
        when_drawn(page.get_by_label("Its guideline")).fill("Weddings only.")
        press(page, "Add the type")
        expect(page.get_by_text("Marry (0)")).to_be_visible()
        assert "Marry" in project.event_types.names()
        go(page, "Corpus")
        when_drawn(page.get_by_test_id("stButtonGroup").get_by_text("train", exact=True)).click()
        expect(page.get_by_text("Now revising dev, test")).to_be_visible()
        assert project.corpus.revised_splits() == ["dev", "test"]
        start_reviewing(page, server.url, "Ann")
        for _ in range(10):
            assert page.locator(".place b").inner_text() != "train"
            page.keyboard.press("s")
        page.keyboard.type("tmarr\n")
        expect(page.locator("aside")).to_contain_text("Weddings only.")


def test_train_takes_settings_and_hands_over_a_detector(new_page, project, tmp_path):
    with Server(tmp_path / "home", project.folder, forked_jobs=True) as server:
        page = new_page()
        page.goto(f"{server.url}/train")
        click_text(page, "Settings", exact=True)
        click_text(page, "prompt", exact=True)
        expect(page.get_by_text("The prompt mode fine-tunes the encoder")).to_be_visible()
        when_drawn(page.get_by_role("radiogroup", name="Mode").get_by_text("quick")).click()
        expect(page.get_by_text("The prompt mode fine-tunes the encoder")).to_have_count(0)
        when_drawn(page.get_by_label("MC-Dropout samples")).fill("3")
        page.keyboard.press("Enter")
        press(page, "Retrain")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        expect(page.get_by_role("button", name="Retrain")).to_be_visible(timeout=120_000)
        assert max(each.votes for each in project.suggestions()) == 3

        with page.expect_download() as download:
            press(page, "Save the latest detector")
        click_text(page, "Scan with a saved detector")
        upload(page, "shared.safetensors", download.value.path().read_bytes())
        press(page, "Scan with this detector")
        expect(page.get_by_text("Scanned with the saved detector shared")).to_be_visible(
            timeout=120_000
        )


def test_streamlit_run_serves_a_page_by_its_address(new_page, project):
    script = APP_FOLDER / "streamlit_app.py"
    command = [sys.executable, "-m", "streamlit", "run", script, "--server.headless=true"]
    with Server(project.folder.parent, command=[*command, "--server.port"]) as server:
        page = new_page()
        page.goto(f"{server.url}/projects")
        press(page, "Open")
        expect(page.get_by_text("Suggestions are waiting")).to_be_visible()
        go(page, "Review")
        expect(page.get_by_label("Your name")).to_be_visible()
        expect(card(page)).to_have_count(0)


def test_the_server_answers_only_to_its_own_name(tmp_path):
    def status(host):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/", headers={"Host": host})
        return connection.getresponse().status

    with Server(tmp_path) as server:
        assert (status("localhost"), status("rebound.example")) == (200, 400)


def test_documents_that_share_an_id_can_each_be_read(new_page, empty_project, tmp_path):
    for word in ("Earlier", "Later"):
        (file := tmp_path / f"{word}.jsonl").write_bytes(json_lines(oneie_line(word, doc="d1")))
        empty_project.import_files(file)
    with Server(tmp_path / "home", empty_project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/read")
        give_name(page, "Ann")
        expect(page.get_by_text("Earlier", exact=True)).to_be_visible()
        for option, word in ("d1 (train, number 2)", "Later"), ("d1 (train)", "Earlier"):
            choose(page.get_by_role("combobox"), option, exact=True)
            expect(page.get_by_text(word, exact=True)).to_be_visible()


def test_a_download_outlives_others_pages_and_a_refused_one_says_why(new_page, project, tmp_path):
    with Server(tmp_path / "home", project.folder) as server:
        page = new_page()
        page.goto(f"{server.url}/export")
        with page.expect_download() as download:
            press(page, "Backup of the whole project")
        other = new_page()
        other.goto(server.url)
        for name in ("Corpus", "Event types", "Corpus"):
            go(other, name)
        assert page.request.get(download.value.url).body() == download.value.path().read_bytes()

        (project.folder / "models" / "gone.safetensors").symlink_to(tmp_path / "absent")
        press(page, "Backup of the whole project")
        expect(page.locator(".notice.error")).to_contain_text("could not be written")
