"""The projects that this server offers, and whether other machines can reach it."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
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
_with_accounts: set[Path] = set()
_SAFE_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")


def is_shared() -> bool:
    """Whether visitors may come from other machines, and so reach only the served project.

    A served project with accounts counts as shared, since it may be behind a proxy.
    """
    return SHARED in os.environ or ((folder := served()) is not None and _has_accounts(folder))


def _has_accounts(folder: Path) -> bool:
    if (
        folder not in _with_accounts
        and is_project(folder)
        and Project(folder).people.have_accounts()
    ):
        _with_accounts.add(folder)  # accounts are never turned off again
    return folder in _with_accounts


def has_gate() -> bool:
    """Whether this server has the sign-in pages."""
    return GATE in os.environ


def note_accounts(project: Project) -> None:
    """Remembers that this project has accounts, so that the gate protects its downloads."""
    _with_accounts.add(project.folder)


def with_accounts() -> list[Path]:
    """The projects with accounts that may have a download on this server."""
    return list(filter(is_project, list(_with_accounts)))


def cookie_of(project: Project) -> str:
    """The name of the project's sign-in cookie."""
    return f"ed_assist_{project.uid[:12]}"


def invitation_path(project: Project, token: str) -> str:
    return f"/join?project={key_of(project.folder)}&token={token}"


def served() -> Path | None:
    """The folder that `ed-assist serve` was given, if any."""
    folder = os.environ.get(SERVED_PROJECT)
    return Path(folder).resolve() if folder else None


def key_of(folder: Path) -> str:
    """A short key that names a project in a page's address without giving its path."""
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]


def known() -> dict[str, Path]:
    """The folders of the projects that a visitor can open, by their keys."""
    folders = list(filter(None, [served()]))
    if not is_shared():
        folders += sorted(home().resolve().glob("*")) + _opened()
    return {key_of(folder): folder for folder in folders if is_project(folder)}


def create(name: str) -> Project:
    return Project(_new_folder(name, home()), create=True)


def restore(name: str, archive: bytes) -> Project:
    folder = _new_folder(name, home())
    with TemporaryDirectory() as scratch:
        (file := Path(scratch) / "the upload").write_bytes(archive)
        backups.restore(file, folder)
    return Project(folder)


def rename(folder: Path, name: str) -> Path:
    """Renames a project's folder where it is, and returns the new path."""
    Project(folder).jobs.require_idle()
    renamed = _new_folder(name, folder.parent, besides=folder)
    with _refusing(f"{folder} cannot be renamed"):
        folder.rename(renamed)
    _relist(folder, renamed)
    return renamed


def is_in_home(folder: Path) -> bool:
    """Whether the app made this folder, which then holds nothing but its project."""
    return folder.parent == home().resolve() and not folder.is_symlink()


def remove(folder: Path) -> None:
    """Deletes a project that `is_in_home`. Any other is only taken off the list."""
    try:
        project = Project(folder)
    except ProjectError:
        pass  # a damaged project runs no job, and can be removed too
    else:
        project.jobs.require_idle()
    with _refusing(f"{folder} cannot be removed"):
        if is_in_home(folder):
            with TemporaryDirectory(prefix=".removing-", dir=home()) as scratch:
                folder.rename(Path(scratch) / "project")  # gone at once, or not at all
        elif folder.parent == home().resolve():
            folder.unlink()
    _relist(folder, None)


@contextmanager
def _refusing(problem: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ProjectError(
            f"{problem}: {error.strerror}. Close any program that uses it, and try again."
        ) from error


def _relist(old: Path, new: Path | None) -> None:
    """Puts a project's new folder, or nothing, wherever this server has noted the old one."""
    _with_accounts.discard(old)
    if served() == old:
        os.environ[SERVED_PROJECT] = str(new or "")
    if old in (opened := _opened()):
        folders = filter(None, (new if folder == old else folder for folder in opened))
        (home() / "opened.txt").write_text("".join(f"{x}\n" for x in folders), encoding="utf-8")


def _new_folder(name: str, parent: Path, besides: Path | None = None) -> Path:
    """A free path. `besides` may have it already, since some systems ignore a name's case."""
    name = name.strip()
    if not _SAFE_NAME.fullmatch(name):
        raise ProjectError(
            "A project's name becomes its folder's. Use up to 60 letters, digits, spaces, dots "
            "and dashes, with a letter or digit at each end."
        )
    if (folder := parent / name).exists() and not (besides and folder.samefile(besides)):
        raise ProjectError(f'"{name}" already exists. Open it, or choose another name.')
    return folder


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
