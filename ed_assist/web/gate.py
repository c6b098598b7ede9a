"""The sign-in pages, and the middleware that checks a request before it reaches Streamlit."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ed_assist import accounts
from ed_assist.errors import EdAssistError, ProjectError
from ed_assist.project import Person, Project, Role, StoreError
from ed_assist.web import workspace
from ed_assist.web.review import posting

OPEN_PATHS = ("/sign-in", "/join", "/_stcore/health")
MAX_FORM_BYTES = 8192
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Frame-Options": "DENY"}
OTHER_SITE = (
    "The form came from another site. Open this page again. If that does not help, tell the lead: "
    "a proxy in front of ed-assist must leave the Host header unchanged."
)
_TEMPLATE = jinja2.Template(
    Path(__file__).with_name("gate.html").read_text("utf-8"), autoescape=True
)


class Guard:
    """Requires a sign-in for everything on a shared server, and a lead's for downloads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (scope["method"], scope["path"]) == ("POST", posting.PATH):
            # Answered here, since Streamlit's middleware would cost a large team more than this.
            response = await posting.receive(Request(scope, receive))
            await response(scope, receive, send)
            return
        refusal = None
        if scope["type"] != "lifespan" and scope["path"] not in OPEN_PATHS:
            try:
                refusal = await run_in_threadpool(_refusal, HTTPConnection(scope))
            except EdAssistError as error:
                refusal = _unavailable(error)
        if refusal and scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            await (refusal or self._app)(scope, receive, send)


def _refusal(request: HTTPConnection) -> Response | None:
    """The response that refuses this request, or None if it may pass."""
    path = request.scope["path"]
    if path.startswith("/static/"):  # Streamlit's own scripts
        return None
    if workspace.is_shared() and (served := workspace.served()) and not _person(request, served):
        if "text/html" in request.headers.get("accept", ""):
            return RedirectResponse("/sign-in", 303)
        return PlainTextResponse("Sign in first.", 401)
    # A download's address does not name its project, so the visitor must lead every project
    # with accounts that this server has opened.
    if path.startswith("/media/"):
        for folder in workspace.with_accounts():
            if not (person := _person(request, folder)) or person.role is not Role.LEAD:
                return PlainTextResponse(f"Downloads are for the lead of {folder.name}.", 403)
    return None


def _unavailable(error: EdAssistError) -> Response:
    """Logs the error and shows a general message, since the error names the database."""
    logging.getLogger(__name__).warning("%s", error)
    return _page(503, error="The project cannot be opened now. Try again, or tell the lead.")


def _error_page(status: int, error: EdAssistError, **values: object) -> Response:
    if isinstance(error, StoreError):
        return _unavailable(error)
    return _page(status, error=str(error), **values)


def _person(request: HTTPConnection, folder: Path) -> Person | None:
    project = Project(folder)
    return project.people.signed_in(request.cookies.get(workspace.cookie_of(project)))


def _project(request: Request) -> Project:
    folder = workspace.known().get(request.query_params.get("project", ""))
    if not (folder := folder or workspace.served()):
        raise ProjectError("This link names no project here. Ask the lead for a new one.")
    return Project(folder)


def _page(status: int = 200, **values: object) -> Response:
    return HTMLResponse(_TEMPLATE.render(values), status, HEADERS)


async def _handle_form(
    request: Request, project: Project, authenticate: Callable[[str, str], str], **values: object
) -> Response:
    """Shows a form, or passes its name and password to `authenticate` and sets the cookie."""
    values["project"] = project.folder.name
    if request.method == "GET":
        return _page(200, **values)
    origin = request.headers.get("origin")
    if origin and urlsplit(origin).netloc != request.headers.get("host"):
        return _page(403, error=OTHER_SITE)
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_FORM_BYTES:
        return _page(413, error="The name or the password is too long.", **values)
    form = await request.form()
    name, password = str(form.get("name", "")), str(form.get("password", ""))
    try:
        if values["form"] == "join" and password != form.get("again"):
            raise ProjectError("The two passwords differ. Type them again.")
        token = await run_in_threadpool(authenticate, name, password)
    except EdAssistError as error:
        status = 429 if isinstance(error, accounts.SlowDownError) else 400
        return _error_page(status, error, typed=name, **values)
    response = RedirectResponse(f"/?project={workspace.key_of(project.folder)}", 303)
    secure = (origin or str(request.base_url)).startswith("https:")
    age = int(accounts.SIGN_IN_TIME.total_seconds())
    response.set_cookie(workspace.cookie_of(project), token, age, secure=secure, httponly=True)
    return response


async def sign_in(request: Request) -> Response:
    try:
        project = await run_in_threadpool(_project, request)
        if not await run_in_threadpool(project.people.have_accounts):
            raise ProjectError(
                "Nobody has an account yet. The lead's link is in the server's output."
            )
    except EdAssistError as error:
        return _error_page(404, error)

    return await _handle_form(request, project, project.people.sign_in, form="sign-in")


async def join(request: Request) -> Response:
    token = request.query_params.get("token", "")
    try:
        project = await run_in_threadpool(_project, request)
        invited = await run_in_threadpool(project.people.invitation, token)
    except EdAssistError as error:
        return _error_page(404, error)

    authenticate = partial(project.people.join, token)
    least = accounts.PASSWORD_LENGTHS[0]
    return await _handle_form(
        request, project, authenticate, form="join", invited=invited, least=least
    )


ROUTES = [
    # Streamlit serves its default page at the root alone.
    Route("/overview", lambda request: RedirectResponse(f"/?{request.url.query}")),
    Route("/sign-in", sign_in, methods=["GET", "POST"]),
    Route("/join", join, methods=["GET", "POST"]),
]
