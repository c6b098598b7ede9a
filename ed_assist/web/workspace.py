"""The projects that the browser can choose from."""

import hashlib
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from ed_assist.errors import ProjectError
from ed_assist.project import Project, is_project
from ed_assist.runtime.paths import home
from ed_assist.transfer import backups

SERVED_PROJECT = "ED_ASSIST_PROJECT"
#: Set when the server listens beyond this machine. Visitors then reach one project only.
SHARED = "ED_ASSIST_SHARED"
#: Set by `ed-assist serve`, which has the sign-in pages that `streamlit run` lacks.
GATE = "ED_ASSIST_GATE"
_guarded: set[Path] = set()
_SAFE_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")


def is_shared() -> bool:
    """A served project with accounts may be behind a proxy, whatever address it listens on."""
    return SHARED in os.environ or (bool(folder := served()) and _has_accounts(folder))


def _has_accounts(folder: Path | None) -> bool:
    if (
        folder
        and folder not in _guarded
        and is_project(folder)
        and Project(folder).people.have_accounts()
    ):
        _guarded.add(folder)  # accounts are never turned off again
    return folder in _guarded


def has_gate() -> bool:
    return GATE in os.environ


def guard(project: Project) -> None:
    _guarded.add(project.folder)


def guarded() -> list[Path]:
    """The projects with accounts that may have a download on this server."""
    return list(filter(is_project, list(_guarded)))


def cookie_of(project: Project) -> str:
    return f"ed_assist_{project.uid[:12]}"


def invitation_path(project: Project, token: str) -> str:
    return f"/join?project={key_of(project.folder)}&token={token}"


def served() -> Path | None:
    folder = os.environ.get(SERVED_PROJECT)
    return Path(folder).resolve() if folder else None


def key_of(folder: Path) -> str:
    """Names a project in the page's address without giving its path."""
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]


def known() -> dict[str, Path]:
    folders = list(filter(None, [served()]))
    if not is_shared():
        folders += sorted(home().resolve().glob("*")) + _opened()
    return {key_of(folder): folder for folder in folders if is_project(folder)}


def create(name: str) -> Project:
    return Project(_new_folder(name), create=True)


def restore(name: str, archive: bytes) -> Project:
    folder = _new_folder(name)
    with TemporaryDirectory() as scratch:
        (file := Path(scratch) / "the upload").write_bytes(archive)
        backups.restore(file, folder)
    return Project(folder)


def _new_folder(name: str) -> Path:
    name = name.strip()
    if not _SAFE_NAME.fullmatch(name):
        raise ProjectError(
            "A project's name becomes its folder's. Use up to 60 letters, digits, spaces, dots "
            "and dashes, with a letter or digit at each end."
        )
    if (home() / name).exists():
        raise ProjectError(f'"{name}" already exists. Open it, or choose another name.')
    return home() / name


def open_folder(path: str) -> Project:
    """Opens a project that is kept elsewhere, and lists it from now on."""
    project = Project(path.strip().strip('"'))  # Windows copies paths in quotes
    if project.folder not in known().values():
        home().mkdir(parents=True, exist_ok=True)
        with (home() / "opened.txt").open("a", encoding="utf-8") as file:
            print(project.folder, file=file)
    return project


def _opened() -> list[Path]:
    listing = home() / "opened.txt"
    lines = listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []
    return [Path(line) for line in lines]
