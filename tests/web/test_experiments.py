import zipfile

from playwright.sync_api import expect

from tests.browser import Server, press, when_drawn


def test_an_experiment_from_its_page(project, new_page, tmp_path):
    with Server(tmp_path, project.folder, forked_jobs=True) as server:
        page = new_page()
        page.goto(f"{server.url}/experiments")
        when_drawn(page.get_by_label("Seeds")).fill("1")
        expect(page.get_by_role("link", name="Experiments")).to_have_count(0)
        for name in ("token-classifier", "negspl", "10"):
            press(page, f"Remove {name}")
        page.get_by_role("heading", level=1).click()
        press(page, "Run")
        expect(page.get_by_text("Cells run: 2,")).to_be_visible(timeout=240_000)
        expect(page.locator(".scatterlayer .point")).to_have_count(4)
        expect(page.get_by_label("Seeds")).to_have_value("1")
        with page.expect_download() as download:
            press(page, "Download as CSV and LaTeX")
        table = zipfile.ZipFile(download.value.path()).read("masking.csv").decode().splitlines()
    assert [line.split(",")[:3] for line in table[1:]] == [
        ["ours", x, "1"] for x in ("30%", "100%")
    ]
