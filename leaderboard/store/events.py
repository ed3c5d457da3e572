"""What can happen to a board, and the state that replaying it gives. Part of the stored format."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from leaderboard.records import Record
from leaderboard.store.journal import Journal, payload_name

Via = Literal["file", "hub", "first-run"]
"""How an import came. A first-run download replaces only the starter."""


class Item(Record, frozen=True):
    kind: Literal["runs", "table", "ratings", "answers"]
    payload: str
    ids: tuple[str, ...] = ()
    """Of the runs or the sheets in the payload."""
    needs: tuple[str, ...] = ()
    """The payloads of the questions that answers refer to."""
    entry: str | None = None
    """Whose answers they are."""
    suite: str = ""
    name: str = ""
    """The file or dataset that a table came from."""
    origin: Via = "file"


class Imported(Record, frozen=True, tag="import", tag_field="action"):
    items: tuple[Item, ...]
    fetched: tuple[str, ...] = ()
    """The Hub files, by content id, that `sync --results` has now seen."""


class Removed(Record, frozen=True, tag="remove", tag_field="action"):
    suite: str
    entry: str
    runs: tuple[str, ...] = ()
    """Empty for a published row, which is hidden instead."""
    by: str = ""


class Purged(Record, frozen=True, tag="purge", tag_field="action"):
    payloads: tuple[str, ...]


class Marked(Record, frozen=True, tag="mark", tag_field="action"):
    mark: Literal["official", "flagged"]
    target: str
    """A model's name, or an organisation's."""
    on: bool
    reason: str = ""
    link: str = ""
    by: str = ""


class Aliased(Record, frozen=True, tag="alias", tag_field="action"):
    name: str
    model: str | None


Action = Imported | Removed | Purged | Marked | Aliased


class Dated(NamedTuple):
    item: Item
    time: str


@dataclass
class State:
    runs: dict[str, str] = field(default_factory=dict)
    """The payload of each run that is on the board."""
    imported: dict[str, str] = field(default_factory=dict)
    """When each of those runs came."""
    tables: dict[str, Dated] = field(default_factory=dict)
    hidden: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    ratings: str | None = None
    answers: dict[str, Item] = field(default_factory=dict)
    marks: dict[tuple[str, str], Marked] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    fetched: set[str] = field(default_factory=set)
    stored: list[Item] = field(default_factory=list)
    """Every item whose payload is on disk, on the board or not."""


def replay(journal: Journal) -> State:
    """The board as the events leave it. An item whose payload is gone or damaged is passed over."""
    state = State()
    is_intact = cache(lambda payload: journal.is_intact(payload_name(payload)))
    for _, time, action in journal.events("board", Action):
        match action:
            case Imported():
                state.fetched.update(action.fetched)
                for item in action.items:
                    intact = all(map(is_intact, (item.payload, *item.needs)))
                    _add(state, item, time.strftime("%Y-%m-%dT%H:%M:%S.%f"), intact)
            case Removed():
                for run in action.runs:
                    state.runs.pop(run, None)
                    state.imported.pop(run, None)
                state.answers = {p: item for p, item in state.answers.items() if item.entry != action.entry}
                if not action.runs:
                    state.hidden[action.suite].add(action.entry)
            case Marked():
                state.marks[action.mark, action.target.lower()] = action
            case Aliased():
                state.aliases.pop(action.name.casefold(), None)
                if action.model:
                    state.aliases[action.name.casefold()] = action.model
    return state


def purged(journal: Journal) -> set[str]:
    """The names of the payloads that must exist nowhere: purged, and not imported since."""
    payloads: set[str] = set()
    for _, _, action in journal.events("board", Action):
        if isinstance(action, Purged):
            payloads.update(action.payloads)
        elif isinstance(action, Imported):
            payloads.difference_update(item.payload for item in action.items)
    return set(map(payload_name, payloads))


def _add(state: State, item: Item, time: str, intact: bool) -> None:
    if item.kind == "runs":
        for run in item.ids:
            state.imported.setdefault(run, time)
    if not intact:
        return
    state.stored.append(item)
    match item.kind:
        case "runs":
            state.runs.update(dict.fromkeys(item.ids, item.payload))
        case "answers":
            state.answers[item.payload] = item
        case "ratings":
            state.ratings = item.payload
        case "table" if item.origin != "first-run" or item.suite not in state.tables:
            state.tables[item.suite] = Dated(item, time)
            if item.origin == "file":  # a sync leaves removals in force; importing the table undoes them
                state.hidden.pop(item.suite, None)
