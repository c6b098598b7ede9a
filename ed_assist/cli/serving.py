"""The commands that start the web app."""

from pathlib import Path
from typing import Annotated

import typer

from ed_assist.cli.terminal import progress_bar, tell
from ed_assist.demo import open_demo
from ed_assist.project import Project
from ed_assist.web import server

app = typer.Typer()

Port = Annotated[int, typer.Option(min=1, max=65535)]
OpenBrowser = Annotated[bool, typer.Option(help="Open the app in a browser.")]


@app.command()
def demo(port: Port = server.DEFAULT_PORT, browser: OpenBrowser = True) -> None:
    """Create the demo project if need be, scan it, and serve it."""
    server.require_free_port(server.LOOPBACK, port)
    project = open_demo()
    job = project.jobs.latest()
    if not project.queue.tally().scanned and not (job and job.active):
        with progress_bar() as listener:
            summary = project.scan(on_progress=listener)
        tell(str(summary))
    server.serve(project, server.LOOPBACK, port, open_browser=browser)


@app.command()
def serve(
    project: Annotated[Path | None, typer.Argument(help="The project to open first.")] = None,
    port: Port = server.DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = server.LOOPBACK,
    url: Annotated[str | None, typer.Option(help="Its public address, behind a proxy.")] = None,
    browser: OpenBrowser = True,
) -> None:
    """Run the web app."""
    server.serve(
        None if project is None else Project(project), host, port, open_browser=browser, url=url
    )
