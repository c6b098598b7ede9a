"""Signing in and working over HTTPS, behind nginx with the settings that the docs give."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ed_assist.project import Role
from tests.browser import Server, card, free_port, go, press, wait_until_saved
from tests.studies import PASSWORD, enrol

GUIDE = Path(__file__).parents[2] / "docs" / "study.md"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        %s
    }
}
"""
CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"


@contextmanager
def nginx(folder, port, app_port, without=""):
    """Runs nginx as the guide sets it up, less the line that starts with `without`."""
    [location] = re.findall(r"(?s)```nginx\n(.*?)```", GUIDE.read_text(encoding="utf-8"))
    if without:
        location = re.sub(f"{without}.*", "", location)
    (folder / "nginx.conf").write_text(NGINX % (port, location.replace("8501", str(app_port))))
    subprocess.run(["openssl", *CERTIFICATE.split()], cwd=folder, check=True, capture_output=True)
    with subprocess.Popen(["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def site(project, tmp_path):
    """The public address, its port, and the port of the app behind it."""
    enrol(project, "Lea", Role.LEAD)
    port = free_port()
    url = f"https://localhost:{port}"
    with Server(tmp_path / "home", project.folder, "--url", url) as server:
        yield url, port, server.port


def sign_in(page, url):
    page.goto(url)
    page.get_by_label("Name").fill("Lea")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_a_lead_signs_in_reviews_uploads_and_downloads(project, site, new_page, tmp_path):
    url, *ports = site
    with nginx(tmp_path, *ports):
        page, addresses = new_page(ignore_https_errors=True), []
        page.on("request", lambda request: addresses.append(request.url))
        sign_in(page, url)
        expect(page.get_by_text("Signed in as")).to_be_visible()
        [cookie] = [x for x in page.context.cookies() if x["name"].startswith("ed_assist")]
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

        go(page, "Review")
        expect(card(page)).to_be_visible()
        page.keyboard.press("a")
        wait_until_saved(page)
        assert f"{url}/verdicts" in addresses

        go(page, "Export")
        with page.expect_download() as started:
            press(page, "Log of verdicts")
        _, verdict = started.value.path().read_text(encoding="utf-8").splitlines()
        assert {"Lea", "accept"} <= set(verdict.split(","))
        assert new_page(ignore_https_errors=True).request.get(started.value.url).status == 401

        go(page, "Corpus")
        larger_than_nginx_allows = tmp_path / "more.txt"
        larger_than_nginx_allows.write_text("Troops withdrew." + "\n" * 2**21)
        with page.expect_response(re.compile("upload_file")) as upload:
            page.locator("input[type=file]").first.set_input_files(larger_than_nginx_allows)
        assert upload.value.ok

        go(page, "People")
        page.get_by_label("Name", exact=True).fill("Ann")
        press(page, "Invite")
        expect(page.locator("code")).to_contain_text(f"{url}/join?")
    assert not [x for x in addresses if x.startswith("http") and not x.startswith(url)]


def test_a_proxy_that_changes_the_host_is_named_as_the_cause(site, new_page, tmp_path):
    url, *ports = site
    with nginx(tmp_path, *ports, without="proxy_set_header Host"):
        page = new_page(ignore_https_errors=True)
        sign_in(page, url)
        expect(page.get_by_text("must leave the Host header unchanged")).to_be_visible()
