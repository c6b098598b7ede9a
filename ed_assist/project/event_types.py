"""A project's event types."""

from ed_assist.errors import ProjectError
from ed_assist.project.part import Part, reading
from ed_assist.review import labels
from ed_assist.store import corpus, project_settings
from ed_assist.transfer import importing

MAX_REASONS = 7  # the card has the keys 4 to 0 for them


class EventTypes(Part):
    """The event types with their guidelines, and the reasons that a verdict can give."""

    listed = reading(corpus.event_types)
    reasons = reading(project_settings.reasons)

    def names(self) -> list[str]:
        return [event_type.name for event_type in self.listed()]

    def colours(self) -> dict[str, int]:
        return {event_type.name: event_type.colour for event_type in self.listed()}

    def few_labels_warning(self) -> str | None:
        return importing.few_examples(self.listed())

    def set_guideline(self, name: str, guideline: str) -> None:
        """Sets a type's guideline, and adds the type if it is new."""
        with self._database.write() as connection:
            if name not in corpus.event_type_ids(connection):
                name = labels.clean_name(name, "the event type")
            corpus.ensure_event_types(connection, [name])
            corpus.set_guideline(connection, name, guideline.strip())

    def add(self, name: str, guideline: str) -> None:
        """Adds a type, unless there is one whose name differs at most in case."""
        for existing in self.names():
            if existing.casefold() == name.casefold():
                raise ProjectError(
                    f"There is already a type {existing}. Write its guideline on the left."
                )
        self.set_guideline(name, guideline)

    def set_reasons(self, missed: list[str], rejected: list[str]) -> None:
        reasons = missed + rejected
        if len(set(reasons)) < len(reasons) or len(reasons) > MAX_REASONS:
            raise ProjectError(
                f"Give up to {MAX_REASONS} reasons in all, each once: each has a key."
            )
        with self._database.write() as connection:
            project_settings.set_reasons(connection, missed, rejected)
