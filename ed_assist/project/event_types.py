"""A project's event types."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection

from ed_assist.errors import ProjectError
from ed_assist.formats.support.loading import some_of
from ed_assist.jobs import queue
from ed_assist.project.part import Part, reading, writing
from ed_assist.review import colours, labels, ledger
from ed_assist.store import corpus, project_settings, study, type_changes, verdicts
from ed_assist.store.type_changes import TypeChange
from ed_assist.transfer import guidelines, importing

MAX_REASONS = 7  # the card has the keys 4 to 0 for them


class EventTypes(Part):
    """The event types with their guidelines, and the reasons that a verdict can give."""

    listed = reading(corpus.event_types)
    colours = reading(colours.of_types)
    reasons = reading(project_settings.reasons)
    changes = reading(type_changes.listed)
    changes_are_exported = reading(type_changes.are_exported)
    export_changes = writing(type_changes.set_exported)

    def names(self) -> list[str]:
        return [event_type.name for event_type in self.listed()]

    def few_labels_warning(self) -> str | None:
        return importing.few_examples(self.listed())

    def describe(
        self, name: str, guideline: str | None = None, words: Iterable[str] | None = None
    ) -> None:
        """Sets a type's guideline and seed words, unless None, and adds the type if it is new."""
        seed_words = None if words is None else guidelines.seed_words(words)
        with self._database.write() as connection:
            _describe(connection, name, guideline, seed_words)

    def import_table(self, table: guidelines.Table) -> str:
        """Stores all the rows or none, and says what was done. An empty cell changes nothing."""
        with self._database.write() as connection:
            known = corpus.event_type_ids(connection)
            by_lower_case = {name.casefold(): name for name in known}
            places: dict[str, str] = {}
            for row in table.rows:
                name = row.name
                if name not in known:
                    name = by_lower_case.setdefault(name.casefold(), name)
                try:
                    name = _describe(connection, name, row.guideline or None, row.words or None)
                except ProjectError as error:
                    raise ProjectError(f"{row.place}: {error}") from error
                if places.setdefault(name, row.place) != row.place:
                    raise ProjectError(
                        f"{row.place}: {name} has a row already, at {places[name]}. "
                        "Give each type one row."
                    )
        new = [name for name in places if name not in known]
        added = f" New: {some_of(new)}." if new else ""
        return " ".join([f"Event types read: {len(places):,}.{added}", *table.notes])

    def add(self, name: str, guideline: str, words: Iterable[str] = ()) -> None:
        """Adds a type, unless there is one whose name differs at most in case."""
        for existing in self.names():
            if existing.casefold() == name.casefold():
                raise ProjectError(
                    f"There is already a type {existing}. Write its guideline on the left."
                )
        if any(change.old == name for change in self.changes()):
            raise _name_is_taken(name)
        self.describe(name, guideline, words)

    def rename(self, old: str, new: str, *, merge: bool = False) -> None:
        """Gives a type a new name or, with `merge`, makes it part of the type of that name."""
        names = self.names()
        new = new if new in names else labels.clean_name(new, "the event type")
        with self._database.read() as connection:
            current = type_changes.current_names(connection).get(new, new)
            is_removed = new in type_changes.removed_names(connection)
        if new == old:
            raise ProjectError(f"The type is {old} already. Choose another name.")
        if merge and new not in names:
            raise _no_such_type(new)
        if not merge and new in names:
            raise ProjectError(f"There is already a type {new}. Merge {old} into it instead.")
        if is_removed or current not in (new, old):
            raise _name_is_taken(new)
        self._record(TypeChange(old, new, merge))

    def remove(self, name: str) -> None:
        """Takes a type out of review and training. Its labels and verdicts stay stored."""
        self._record(TypeChange(name, None))

    def undo(self, position: int) -> None:
        """Undoes the change at this position in `changes`."""
        with self._changing() as changes:
            undone = changes.pop(position)
            if later := next((x for x in changes[position:] if x.old == undone.new), None):
                raise ProjectError(f'A later change builds on this one. First undo "{later}".')

    def _record(self, change: TypeChange) -> None:
        if change.old not in self.names():
            raise _no_such_type(change.old)
        with self._changing() as changes:
            changes.append(change)

    @contextmanager
    def _changing(self) -> Iterator[list[TypeChange]]:
        """Yields the changes to be edited, then stores them and settles the verdicts again."""
        with self._database.write() as connection:
            queue.require_idle(connection)
            if study.any_round_open(connection):
                raise ProjectError("An open round's event types are fixed. Close the round first.")
            yield (changes := type_changes.listed(connection))
            type_changes.store(connection, changes)
            ledger.resettle(connection, verdicts.judged_sentences(connection))

    def set_reasons(self, missed: list[str], rejected: list[str]) -> None:
        reasons = missed + rejected
        if len(set(reasons)) < len(reasons) or len(reasons) > MAX_REASONS:
            raise ProjectError(
                f"Give up to {MAX_REASONS} reasons in all, each once: each has a key."
            )
        with self._database.write() as connection:
            project_settings.set_reasons(connection, missed, rejected)


def _describe(
    connection: Connection, name: str, guideline: str | None, words: Sequence[str] | None
) -> str:
    """Stores what is said about a type, and returns the type's current name."""
    if name not in corpus.event_type_ids(connection):
        name = labels.clean_name(name, "the event type")
    name = type_changes.current_names(connection).get(name, name)
    if name in type_changes.removed_names(connection):
        raise _name_is_taken(name)
    corpus.ensure_event_types(connection, [name])
    corpus.describe_type(connection, name, guideline and guideline.strip(), words)
    return name


def _no_such_type(name: str) -> ProjectError:
    return ProjectError(f'There is no event type "{name}". Reload the page.')


def _name_is_taken(name: str) -> ProjectError:
    return ProjectError(
        f'"{name}" is the name of a type that was renamed, merged or removed. '
        "Undo that on the Event types page, or choose another name."
    )
