"""Edits a TimeML file's events and links in place."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from ed_assist.core.link import Link, Place
from ed_assist.formats.support.passages import Located
from ed_assist.formats.support.revision import MARK_NOTE, Revision, TriggerEdit, named
from ed_assist.formats.support.segmenting import Span
from ed_assist.formats.support.source import Source, Splice
from ed_assist.formats.support.xml_tree import FORBIDDEN, Element, Tree, tag
from ed_assist.formats.timeml.links import REL_TYPES, instances, stated_links

#: The elements that hold only text.
LEAVES = ("EVENT", "TIMEX3", "SIGNAL")
#: The schema asks for these attributes of an instance, and a verdict does not say them.
UNKNOWN = {"tense": "NONE", "aspect": "NONE", "polarity": "POS", "pos": "UNKNOWN"}
#: The attributes that name a link's two ends, with those of its first end first.
_ENDS = (
    *("eventInstanceID", "eventID", "timeID", "tid", "anchorTimeID", "anchorEventID"),
    *("relatedToEventInstance", "relatedToEvent", "relatedToTime", "subordinatedEventInstance"),
)
_REFERENCE = re.compile(r"event(Instance)?ID|(relatedTo|subordinated)Event(Instance)?|anchor\w*ID")


class Writer:
    """Gathers the changes to one file. Links name an event's instance (`eiid`), not its `eid`."""

    def __init__(
        self, revision: Revision, tree: Tree, body: Element, places: Mapping[str, Place]
    ) -> None:
        self._revision, self._tree, self._body = revision, tree, body
        self._splices: list[Splice] = []
        self._new_lines: list[str] = []
        self._ids = {prefix: _new_ids(tree.source, prefix) for prefix in ("e", "ei", "l")}
        #: The `eid` at each place. A moved event is still found at its old one.
        self._event_at = {place: eid for eid, place in places.items()}
        self._instances = {
            eid: [element.attributes["eiid"] for element in elements]
            for eid, elements in instances(tree).items()
        }
        #: The ids of the removed events and of their instances, each with its edit.
        self._removed_ids: dict[str, TriggerEdit] = {}
        self._words = {
            element.attributes.get(name): tree.text_of(element)
            for kind, name in (("EVENT", "eid"), ("TIMEX3", "tid"))
            for element in tree.root.all(kind)
        }
        for eid, eiids in self._instances.items():
            self._words |= dict.fromkeys(eiids, self._words[eid])

    def result(self) -> Source:
        tree = self._tree
        return tree.edited([*self._splices, tree.lines_into(tree.root, self._new_lines)])

    def edit_events(self, edits: Sequence[Located]) -> None:
        by_edit = {located.edit: located for located in edits}
        spans = self._revision.retry_until_all_fit(
            by_edit, lambda pending: self._new_spans([by_edit[edit] for edit in pending])
        )
        # Additions come last, since one may take the place of a removed event.
        for located in sorted(edits, key=lambda located: (not located.edit.before, located.start)):
            if located.edit in self._revision.left_out:
                continue
            for event in located.origins:
                self._correct(event, located, spans.get(located.edit))
            if not located.edit.before:
                self._add(located, spans[located.edit])
        if self._removed_ids:
            self._remove_references()

    def _add(self, located: Located, span: Span) -> None:
        eid, place = next(self._ids["e"]), (located.edit.sentence, located.edit.label.start)
        if place not in self._event_at or self._event_at[place] in self._removed_ids:
            self._event_at[place] = eid
        self._words[eid] = self._tree.text_of(self._body)[located.start : located.end]
        self._revision.new_ids[located.edit] = eid
        mark = {"comment": MARK_NOTE} if self._revision.marked else {}
        self._wrap(span, tag("EVENT", {"eid": eid, "class": self._class(located), **mark}))
        self._instance(eid)

    def _new_spans(self, edits: Sequence[Located]) -> dict[TriggerEdit, Span]:
        """The bytes that each new or moved event goes around. Overlapping ones are left out."""
        lifted = {event for x in edits if x.edit.moves or not x.edit.after for event in x.origins}
        spans: dict[TriggerEdit, Span] = {}
        taken: list[Span] = []  # in order
        placed = (x for x in edits if x.edit.moves or not x.edit.before)
        for located in sorted(placed, key=lambda x: (not x.edit.moves, x.start)):
            span = self._bytes_of(located, lifted)
            # Of the spans that start before this one ends, only the last can reach into it.
            at = bisect_left(taken, span[1], key=lambda other: other[0]) if span else 0
            if span and (at == 0 or taken[at - 1][1] <= span[0]):
                spans[located.edit] = span
                taken.insert(at, span)
            else:
                self._revision.left_out[located.edit] = "an event cannot overlap another element"
        return spans

    def _bytes_of(self, located: Located, lifted: Collection[Element]) -> Span | None:
        """Where a span is in the file, if no element but the `lifted` events is in its way."""
        tree, data = self._tree, self._tree.data
        start, end = self._body.text_start + located.start, self._body.text_start + located.end
        first, last = (
            tree.pieces[bisect_right(tree.pieces, at, key=lambda piece: piece.position) - 1]
            for at in (start, end - 1)
        )
        low = first.start + len(first.text[: start - first.position].encode())
        high = last.start + len(last.text[: end - last.position].encode())
        if data.startswith(b"&", last.start):
            high = data.find(b";", last.start) + 1
        parent = first.parent
        while parent and parent in lifted:
            parent = parent.parent
        markup = tree.markup(low, high, [splice for x in lifted for splice in _unwrapping(x)])
        return None if not parent or parent.tag in LEAVES or "<" in markup else (low, high)

    def _correct(self, event: Element, located: Located, new_span: Span | None) -> None:
        tree, edit, eid = self._tree, located.edit, event.attributes.get("eid")
        new_class = {"class": self._class(located)} if edit.retypes else {}
        retyping = [*tree.set_attributes(event, new_class)]
        self._splices += retyping if edit.after and not new_span else _unwrapping(event)
        if new_span:
            self._wrap(new_span, tree.markup(event.start, event.inner_start, retyping))
        if eid and not edit.after:
            self._removed_ids |= dict.fromkeys([eid, *self._instances.get(eid, [])], edit)

    def _wrap(self, span: Span, opening: str) -> None:
        self._splices += [(span[0], span[0], opening), (span[1], span[1], "</EVENT>")]

    def _class(self, located: Located) -> str:
        return self._revision.spell(located.type, FORBIDDEN)

    def _remove_references(self) -> None:
        """Removes the instances and links of removed events, and unanchors times from them."""
        for element in self._tree.root.all():
            dangling = [
                name
                for name, value in element.attributes.items()
                if value in self._removed_ids and _REFERENCE.fullmatch(name)
            ]
            if dangling and element.tag in LEAVES:
                self._splices += self._tree.set_attributes(element, dict.fromkeys(dangling))
            elif dangling:
                self._splices.append(self._tree.removal(element))
            if dangling and element.tag != "MAKEINSTANCE":
                about = element.attributes
                ends = [about[x] for x in _ENDS if x in about]
                name = named(about.get("relType", "ANCHOR"), *map(self._words.get, ends))
                self._revision.drop("link", name, *(self._removed_ids[about[x]] for x in dangling))

    def _instance(self, eid: str) -> str:
        """The `eiid` of an event's first instance, which is made if it has none."""
        if not self._instances.get(eid):
            eiid = next(self._ids["ei"])
            self._instances[eid] = [eiid]
            ids = {"eventID": eid, "eiid": eiid}
            self._new_lines.append(tag("MAKEINSTANCE", ids | UNKNOWN, empty=True))
        return self._instances[eid][0]

    def edit_links(self) -> None:
        """Edits the `TLINK`s. A corrected link that only a table stated is added."""
        revision, event_at = self._revision, self._event_at
        tlinks = self._tlinks() if any(edit.before for edit in revision.links) else {}
        added: list[Link] = []
        for edit in revision.links:
            old, new = edit.before, edit.after
            if new and not event_at.keys() >= set(new.pair):
                revision.links_left_out.append(edit)
                continue
            eids = [event_at[place] for place in new.pair] if new else []
            if new and (causes := [self._removed_ids[x] for x in eids if x in self._removed_ids]):
                name = named(REL_TYPES[new.relation][0], *map(self._words.get, eids))
                revision.drop("link", f"{name} (accepted in review)", *causes)
                continue
            revision.links_made.append(edit)
            ends = tuple(map(event_at.get, old.pair)) if old else ()
            elements = tlinks.get((*ends, old.relation), []) if old else []
            if new and elements and ends == tuple(eids):
                for element, is_inverse in elements:
                    name = REL_TYPES[new.relation.inverse if is_inverse else new.relation][0]
                    self._splices += self._tree.set_attributes(element, {"relType": name})
            else:
                self._splices += [self._tree.removal(element) for element, _ in elements]
                added += [new] if new else []
        self._add_links(added, event_at)

    def _tlinks(self) -> dict[tuple[object, ...], list[tuple[Element, bool]]]:
        """For two `eid`s and a relation, the elements that state it, and whether in reverse."""
        tlinks: dict[tuple[object, ...], list[tuple[Element, bool]]] = defaultdict(list)
        for link in stated_links(self._tree)[0]:
            assert link.element, "the link is from this file"
            tlinks[link.one, link.other, link.relation].append((link.element, False))
            tlinks[link.other, link.one, link.relation.inverse].append((link.element, True))
        return tlinks

    def _add_links(self, links: Sequence[Link], event_at: Mapping[Place, str]) -> None:
        linked = sorted({place for link in links for place in link.pair})
        instance_at = {place: self._instance(event_at[place]) for place in linked}
        for link in links:
            attributes = {
                "lid": next(self._ids["l"]),
                "relType": REL_TYPES[link.relation][0],
                "eventInstanceID": instance_at[link.first],
                "relatedToEventInstance": instance_at[link.second],
            }
            self._new_lines.append(tag("TLINK", attributes, empty=True))


def _unwrapping(event: Element) -> list[Splice]:
    """The splices that remove an event's two tags, and leave its text."""
    return [(event.start, event.inner_start, ""), (event.inner_end, event.end, "")]


def _new_ids(source: Source, prefix: str) -> Iterator[str]:
    """Ids above every one in the file, even one that only a link names."""
    taken = re.findall(rf"""["']{prefix}([0-9]{{1,18}})["']""", source.text)
    return (f"{prefix}{number}" for number in count(max(map(int, taken), default=0) + 1))
