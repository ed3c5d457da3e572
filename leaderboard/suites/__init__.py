"""A suite, which is the benchmarks of one board with their rules, and the set of suites that a home has."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from leaderboard.errors import LeaderboardError
from leaderboard.model import IDENTITY
from leaderboard.suites.benchmark import Benchmark, Count, Number, OtherShots, Section
from leaderboard.suites.settings import Settings
from leaderboard.text import clean, digest, listing, slug

__all__ = ["DEFAULT_SUITE", "RESERVED", "TODAYS_SUITE", "Benchmark", "Published", "Suite", "Suites", "Topic"]

DEFAULT_SUITE = "open-llm-v2"
TODAYS_SUITE = "independent"
MOST_SIDE_BY_SIDE = 12
"""With more benchmarks than this, tables and charts show topics, which open into their benchmarks."""
# Column names that a benchmark's key must not use. Columns added after the first release are not reserved, since
# a suite file may already use the name. A benchmark with such a key hides that column.
RESERVED = {
    *IDENTITY,
    *("type", "weight_type", "architecture", "base_model", "params", "license", "likes", "co2", "moe", "merged"),
    *("flagged", "official", "available", "uploaded", "submitted", "generation"),
    *("id", "rank", "model", "source", "average", "stderr", "low", "high", "best", "worst", "move"),
    *("interval", "range", "provisional", "arena", "size", "position", "base", "benchmarks", "approximate"),
    *("flag_reason", "flag_link", "suite", "unit", "runs", "hub"),
}


class Published(Section, frozen=True):
    """Who published this suite's board, and where to fetch all of it."""

    credit: str
    date: str
    models: Count | None = None
    dataset: str | None = None
    results: str | None = None
    details: str | None = None
    average_at_rank: tuple[tuple[Count, Number], ...] = ()
    """(rank, average) points from first to last, used to estimate a run's rank when only the starter is loaded."""


class Topic(NamedTuple):
    """A group of benchmarks with a combined score: the weighted mean of their normalized scores."""

    key: str
    """The key of the topic's column, such as `maths_topic`."""
    name: str
    """The topic's name as written in the suite file."""
    label: str
    benchmarks: tuple[str, ...]
    weights: dict[str, float]
    """The weights of the topic's benchmarks that are in the average. If none is, each benchmark has weight 1."""


class Suite(Section, frozen=True):
    key: str
    name: str
    fingerprint: str
    benchmarks: dict[str, Benchmark]
    about: str = ""
    average: Literal["benchmarks", "topics"] = "benchmarks"
    """Whether the average is over benchmarks or topics. For `topics`, the weights are already scaled to match."""
    chat_template: bool = False
    missing: Literal["unranked", "estimate"] = "unranked"
    follow_hub: bool = False
    other_shots: OtherShots = "no-match"
    published: Published | None = None
    waiting: tuple[str, ...] = ()
    """The benchmarks that have a weight in the file, but none here until some model has a score on them."""

    @cached_property
    def weights(self) -> Mapping[str, float]:
        return {key: benchmark.weight for key, benchmark in self.benchmarks.items()}

    @property
    def follows_epoch(self) -> bool:
        return any(benchmark.epoch for benchmark in self.benchmarks.values())

    @property
    def succeeds_hugging_face(self) -> bool:
        """Whether the suite continues a Hugging Face Open LLM Leaderboard, and so could be mistaken for it."""
        return self.published is not None and self.key.startswith("open-llm-")

    @cached_property
    def has_agents(self) -> bool:
        return any(benchmark.agentic for benchmark in self.benchmarks.values())

    @property
    def is_cited(self) -> bool:
        """Whether the published rows are assembled from individually cited scores, which a server fetches daily."""
        return self.follow_hub or self.follows_epoch

    def reweighted(self, weights: Mapping[str, float]) -> "Suite":
        benchmarks = {key: msgspec.structs.replace(b, weight=weights[key]) for key, b in self.benchmarks.items()}
        return msgspec.structs.replace(self, benchmarks=benchmarks)

    def with_equal_topics(self) -> "Suite":
        """Scale the weights so that each topic's add up to 1. Within a topic they keep their proportions."""
        totals: dict[str, float] = defaultdict(float)
        for benchmark in self.benchmarks.values():
            totals[benchmark.topic] += benchmark.weight
        return self.reweighted({key: b.weight and b.weight / totals[b.topic] for key, b in self.benchmarks.items()})

    def waiting_for(self, keys: Collection[str]) -> "Suite":
        """Return the suite with these benchmarks out of its average."""
        waiting = tuple(key for key, weight in self.weights.items() if weight and key in keys)
        if not waiting:
            return self
        suite = self.reweighted(dict(self.weights) | dict.fromkeys(waiting, 0.0))
        if self.average == "topics":
            suite = suite.with_equal_topics()
        return msgspec.structs.replace(suite, waiting=waiting, fingerprint=digest(repr((self.fingerprint, waiting))))

    @property
    def is_drafted(self) -> bool:
        """Whether the suite was drafted in memory from some runs. It then has no key, and no board."""
        return not self.key

    @property
    def is_raw(self) -> bool:
        """Whether its scores and averages are raw percentages, and not normalized from random guessing."""
        return any(benchmark.is_raw for benchmark in self.benchmarks.values())

    def as_raw(self, is_raw: bool = True) -> "Suite":
        benchmarks = {key: msgspec.structs.replace(b, is_raw=is_raw) for key, b in self.benchmarks.items()}
        return msgspec.structs.replace(self, benchmarks=benchmarks)

    def without_topics(self) -> "Suite":
        benchmarks = {key: msgspec.structs.replace(b, topic="") for key, b in self.benchmarks.items()}
        return msgspec.structs.replace(self, benchmarks=benchmarks)

    @cached_property
    def bounded(self) -> dict[str, Benchmark]:
        """The benchmarks that have normalized scores, by key."""
        return {key: benchmark for key, benchmark in self.benchmarks.items() if not benchmark.unbounded}

    @cached_property
    def ratings(self) -> dict[str, Benchmark]:
        """The benchmarks that are Arena's ratings. Tables and charts show one only when it is asked for."""
        return {key: benchmark for key, benchmark in self.benchmarks.items() if benchmark.arena}

    @cached_property
    def topics(self) -> dict[str, Topic]:
        """The suite's topics, by the key of their column."""
        topics = {}
        for name in dict.fromkeys(b.topic for b in self.bounded.values() if b.topic):
            own, key = {k: b.weight for k, b in self.bounded.items() if b.topic == name}, f"{slug(name)}_topic"
            while key in self.benchmarks or key in topics:
                key += "_"
            weights = {k: weight for k, weight in own.items() if weight} or dict.fromkeys(own, 1.0)
            topics[key] = Topic(key, name, name[0].upper() + name[1:].replace("_", " "), tuple(own), weights)
        return topics

    @property
    def is_folded(self) -> bool:
        """Whether the suite has so many benchmarks that tables and charts show topics instead."""
        return len(self.topics) > 1 and len(self.bounded) > MOST_SIDE_BY_SIDE and not self.follows_epoch

    @property
    def shown_topics(self) -> dict[str, Topic]:
        """The topics shown by default. A published board keeps its familiar columns, so it has none unless folded."""
        return self.topics if self.is_folded or not (self.published or self.is_cited) else {}

    @cached_property
    def outline(self) -> list[str]:
        """The keys of the shown topics and of all benchmarks, with each topic followed by its benchmarks."""
        grouped = (key for topic in self.shown_topics.values() for key in (topic.key, *topic.benchmarks))
        return list(dict.fromkeys([*grouped, *self.benchmarks]))

    @cached_property
    def overview(self) -> list[str]:
        """The keys to show where there is room for only a few: benchmarks, or the topics that stand in for them."""
        keys = [key for key in self.benchmarks if key not in self.ratings]
        if not self.is_folded:
            return keys
        return [*self.topics, *(key for key in keys if key not in self.bounded or not self.benchmarks[key].topic)]

    def find_topic(self, name: str) -> Topic | None:
        return next((t for t in self.topics.values() if slug(name) in (slug(t.name), slug(t.key))), None)

    def label(self, key: str) -> str:
        named = self.benchmarks.get(key) or self.topics.get(key)
        return named.label if named else key.capitalize()

    def labels(self, keys: list[str] | tuple[str, ...]) -> str:
        return listing(map(self.label, keys), most=10)

    def find(self, name: str) -> Benchmark | None:
        return next((b for b in self.benchmarks.values() if slug(name) in b.names), None)


class Suites(dict[str, Suite]):
    """Suites by key, the default first. A mistake in a suite's file is raised only when that suite is asked for."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings or Settings()
        self.mistakes: dict[str, str] = {}

    @property
    def default(self) -> str:
        return self.settings.default_suite or next(iter(self))

    def only(self, keys: Iterable[str]) -> "Suites":
        """Return only the suites with these keys. The first becomes the default."""
        keys = list(keys)
        chosen = Suites(msgspec.structs.replace(self.settings, default_suite=keys[0]))
        chosen.update({key: self[key] for key in keys if key not in self.mistakes})
        chosen.mistakes = {key: self.mistakes[key] for key in keys if key in self.mistakes}
        return chosen

    @property
    def task_names(self) -> set[str]:
        """The slugs of all tasks that these suites score."""
        benchmarks = (benchmark for suite in self.values() for benchmark in suite.benchmarks.values())
        return {name for benchmark in benchmarks for names in benchmark.task_names.values() for name in names}

    def shown(self) -> "Suites":
        """Return the suites that visitors see."""
        return self.only(self.settings.named_suites) if self.settings.suites else self

    def __missing__(self, key: str) -> Suite:
        unknown = f"There is no suite '{clean(key, 60)}'. Choose from {listing(self, 30)}."
        raise LeaderboardError(self.mistakes.get(key, unknown))
