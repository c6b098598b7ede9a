"""The base of a project's parts, and how a part offers a lower layer's function as its method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from ed_assist.store.database import Database

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Part:
    """One subject of a project, such as its corpus or its rounds."""

    _database: Database


def with_database(
    function: Callable[Concatenate[Database, P], R],
) -> Callable[Concatenate[Part, P], R]:
    """A method that calls `function` with the project's database."""
    return lambda part, /, *args, **kwargs: function(part._database, *args, **kwargs)


def reading(function: Callable[Concatenate[Connection, P], R]) -> Callable[Concatenate[Part, P], R]:
    """A method that calls `function` in a read transaction."""

    def method(part: Part, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with part._database.read() as connection:
            return function(connection, *args, **kwargs)

    return method


def writing(function: Callable[Concatenate[Connection, P], R]) -> Callable[Concatenate[Part, P], R]:
    """A method that calls `function` in a write transaction."""

    def method(part: Part, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with part._database.write() as connection:
            return function(connection, *args, **kwargs)

    return method
