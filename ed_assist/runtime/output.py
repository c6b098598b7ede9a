"""Results on their way to the user: into a folder, a zip or a spreadsheet."""

import io
import os
import zipfile
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path, PurePosixPath

import pandas as pd

from ed_assist.errors import ProjectError
from ed_assist.runtime import disk
from ed_assist.runtime.spool import Content, even_parts, parts_in, parts_of

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def require_free(target: Path, example: str, *, overwrite: bool) -> None:
    if target.is_dir():
        raise ProjectError(f"{target} is a folder. Name a file, such as {example}.")
    if target.exists() and not overwrite:
        raise ProjectError(f"{target} already exists. Choose another name, or overwrite it.")


def write_all(files: Mapping[str, Content], folder: Path, *, overwrite: bool) -> list[Path]:
    """Writes files into a folder by their names: all of them, or none."""
    targets = [folder.joinpath(*PurePosixPath(name).parts) for name in files]
    partials = list(map(disk.partial_of, targets))
    try:
        for data, target in zip(files.values(), targets, strict=True):
            if not overwrite and target.exists() and not _holds(target, data):
                raise ProjectError(
                    f"{target} already exists, so nothing was written. "
                    "Choose another folder, or replace it with --overwrite."
                )
        # Every file is complete before the first one takes its name.
        for data, partial in zip(files.values(), partials, strict=True):
            partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.writelines(parts_of(data))
            disk.flush(partial)
        for partial, target in zip(partials, targets, strict=True):
            partial.replace(target)
    except OSError as error:
        raise ProjectError(
            f"{folder} cannot be written to: {error.strerror}. Make room, or choose another folder."
        ) from error
    finally:  # also after Ctrl-C, since these hidden files hold corpus text
        for partial in filter(os.path.exists, partials):
            partial.unlink()
    return targets


def _holds(path: Path, content: Content) -> bool:
    with path.open("rb") as file:
        pairs = zip_longest(even_parts(parts_in(file)), even_parts(parts_of(content)))
        return all(old == new for old, new in pairs)


def zip_of(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            # With no date of its own, the same export is the same bytes.
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """A CSV in which no cell is a formula, with the mark that tells Excel that it is UTF-8."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    cells = table.map(as_text).convert_dtypes()  # whole numbers stay whole beside empty cells
    return cells.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
