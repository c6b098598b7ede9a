"""Refusals meant for the user. Each message gives the cause and the next step."""

from enum import StrEnum
from typing import TypeVar

Option = TypeVar("Option", bound=StrEnum)


class EdAssistError(Exception):
    """The base of every error that is shown as a message, without a traceback."""


class FormatError(EdAssistError):
    """A file cannot be read, or a revision cannot be written in its format."""


class BadTriggerError(FormatError):
    """A trigger does not fit its sentence. The rest of its file may be sound."""


class ProjectError(EdAssistError):
    """A project cannot be opened, or cannot do what was asked."""


class ScanError(EdAssistError):
    """A scan cannot start or finish."""


def choice(options: type[Option], name: str, what: str) -> Option:
    """The member of `options` called `name`. Any other name is refused with the list of choices."""
    try:
        return options(name)
    except ValueError:
        known = ", ".join(options)
        raise EdAssistError(f'There is no {what} "{name}". Choose from: {known}.') from None
