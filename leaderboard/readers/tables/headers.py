"""What a table's header says: which benchmark, at how many shots, on which scale and in which unit."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leaderboard.readers import qualifiers
from leaderboard.readers.grid import MODEL_COLUMNS, column_key, is_number
from leaderboard.readers.scale import Unit
from leaderboard.records import Scale
from leaderboard.suites import Benchmark, Suite
from leaderboard.suites.benchmark import many
from leaderboard.text import slug

BENCHMARK_COLUMNS = (
    *("benchmark_name", "benchmark", "benchmarks", "benchmark_id", "bench", "task_name", "task", "tasks"),
    *("dataset_name", "dataset", "datasets", "eval", "evaluation", "test", "metric", "metrics"),
)
GROUPING_COLUMNS = ("category", "group", "section", "domain", "capability", "suite", "area", "type", "topic")
_SPELLED = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "eight": 8, "ten": 10}
_SHOTS = re.compile(rf"(?<![^\W_])(\d{{1,3}}|{'|'.join(_SPELLED)})[-_ ]?shots?(?![^\W_])", re.IGNORECASE)
_LABELS = re.compile(r"(?<=[\W_])(raw|normali[sz]ed(?![\W_]acc)|fraction|percent)(?![^\W_])", re.IGNORECASE)
_AVERAGE = re.compile(
    r"((open_?llm|overall|macro|your|v\d)_)*(avg|average|mean|overall)(_(score|accuracy|acc|all|v\d|\d+))*"
)
_STATISTIC = re.compile(
    r"(median|std|stdev|stddev|sd|stderr|se|error|ci|min|minimum|max|maximum|total|sum|count|n|unnamed)"
    r"(_(score|dev|\d+))?|(num|number_of|models_with)_.*|samples|questions|problems|random(_baseline|_guess\w*)?"
    r"|([^/]*_)?(recovery|recovered|retention|improvement|difference|diff|change|gain|drop_off)|delta|δ(_.*)?"
    r"|(n_|few_)?shots?|rank_range"
)


class Header(NamedTuple):
    title: str
    benchmark: Benchmark | None = None
    shots: int | None = None
    scale: Scale | None = None
    unit: Unit | None = None
    mismatch: str = ""
    """Why no benchmark was matched, if the header is close to one."""
    qualifier: str = ""
    """What follows the benchmark's name, such as `(Avg@16)`."""
    preference: tuple[bool, bool, int, bool] = (False, False, 0, False)
    """A sort key among headers for one benchmark.

    Lowest wins: the suite's shots, then the suite's metric, then an earlier name, then no qualifier.
    """


class _Name(NamedTuple):
    benchmark: Benchmark
    position: int
    is_task: bool
    lacks_its_shots: bool


def is_average(title: str) -> bool:
    return bool(_AVERAGE.fullmatch(slug(title[:100])))


def is_summary(title: str) -> bool:
    """Return whether a row or column is a statistic, such as an average, and not a model or a benchmark."""
    return is_average(title) or title[:1] == "±" or ("/" not in title and bool(_STATISTIC.fullmatch(slug(title[:100]))))


def is_header_word(cell: str) -> bool:
    """Return whether a cell is one that only a header has, such as `Model` or `Benchmark (Metric)`."""
    return slug(cell[:100].partition("(")[0]) in (*MODEL_COLUMNS, *BENCHMARK_COLUMNS, "category")


def stated_shots(title: str) -> int | None:
    shots = _SHOTS.search(title[:200])
    return None if not shots else int(shots[1]) if shots[1].isdecimal() else _SPELLED.get(shots[1].lower())


def bare_name(title: str) -> str:
    """Return the slug of a header, without its shots, scale and unit."""
    return column_key(_LABELS.sub("", _SHOTS.sub("", title[:200])))


class Headers:
    """Finds the benchmarks of these suites by their names. The first suite is the one in use."""

    def __init__(self, suites: list[Suite]) -> None:
        self._suites = suites
        self.suite_of = {b: suite for suite in suites for b in suite.benchmarks.values()}
        self._named: dict[str, dict[Benchmark, tuple[int, str]]] = {}
        self._names: dict[str, list[_Name]] = defaultdict(list)
        """Benchmark names, keyed by their letters and digits only, so that `AIME'25` matches `AIME 25`."""
        for b in self.suite_of:
            tasks = [b.run or "", *(task for task in many(b.task) if "{}" not in task)]
            for position, name in enumerate(map(column_key, (*b.names, *tasks))):
                for spelling in {name, _SHOTS.sub("", name)} - {""}:
                    entry = _Name(b, position, position >= len(b.names), spelling != name)
                    self._names[spelling.replace("_", "")].append(entry)

    def is_benchmark(self, title: str) -> bool:
        return len(title) <= 200 and not is_number(title) and bool(self._benchmarks(title))

    def parse(self, titles: Iterable[str]) -> dict[str, Header]:
        """Return the Header for each title. A shared name goes to the current suite, else to the best-fitting one."""
        named = {title: self._benchmarks(title) for title in titles}
        fitting = {title: _at_shots(list(benchmarks), stated_shots(title)) for title, benchmarks in named.items()}
        fit = Counter(self.suite_of[b].key for b in {b for benchmarks in fitting.values() for b in benchmarks})
        headers = {}
        for title, benchmarks in fitting.items():
            shots = stated_shots(title)
            preferred = [b for b in benchmarks if self.suite_of[b] is self._suites[0]]
            best = max(preferred or benchmarks, key=lambda b: fit[self.suite_of[b].key], default=None)
            if not best:
                headers[title] = Header(title, shots=shots, mismatch=self._mismatch(title, list(named[title])))
                continue
            # A word that is part of the benchmark's own name is no label.
            labels = [] if column_key(title) in best.names else _LABELS.findall(title[:200].lower())
            scale: Scale | None = "raw" if {"raw", "fraction"} & {*labels} else None
            position, qualifier = named[title][best]
            shots = best.shots if best.needs_stated_shots and shots is None else shots  # its suite was chosen
            has_other_shots = None not in (shots, best.shots) and shots != best.shots
            headers[title] = Header(
                title,
                best,
                shots,
                "normalized" if any(label.startswith("n") for label in labels) else scale,
                "fraction" if "fraction" in labels else "percent" if "percent" in labels or "%" in title else None,
                qualifier=qualifier,
                preference=(has_other_shots, _names_another_metric(qualifier, best), position, bool(qualifier)),
            )
        return headers

    def _benchmarks(self, title: str) -> dict[Benchmark, tuple[int, str]]:
        """Return the benchmarks that a header names, at any shots, each with the name's position and the qualifier."""
        if title not in self._named:
            self._named[title] = self._find(title)
        return self._named[title]

    def _find(self, title: str) -> dict[Benchmark, tuple[int, str]]:
        has_shots, in_use = stated_shots(title) is not None, self._suites[0]
        vague = {b for b, suite in self.suite_of.items() if b.needs_stated_shots and suite is not in_use}
        vague = set() if has_shots else vague
        begun = [(name, rest) for name, rest in self._starting(title) if name.benchmark not in vague]
        same = [
            (name, rest)
            for name, rest in begun
            if (has_shots or not name.lacks_its_shots)
            and qualifiers.is_only_a_note(rest, name.benchmark, self._set_ups_differ(name.benchmark))
        ]
        if by_name := [(name, rest) for name, rest in same if not name.is_task]:
            same = by_name
        found = {name.benchmark: (name.position, rest if re.search(r"\w", rest) else "") for name, rest in same[::-1]}
        if not by_name and not has_shots:
            found = self._alone_in_their_suites(found)
        twins = {b: found[other] for other in found for b in self.suite_of if b not in found and _same_task(b, other)}
        twins = {b: match for b, match in twins.items() if b not in vague}
        if has_shots:
            found |= twins
        elif in_use not in map(self.suite_of.get, found):  # so `ARC-C` beside HellaSwag is read as v1's
            found |= self._alone_in_their_suites(found | twins)
        # Scores are stored by benchmark key. So drop another suite's match if the current suite rejected this title for
        # the same key, or it would pick the score up after all.
        refused = {name.benchmark.key for name, _ in begun if self.suite_of[name.benchmark] is in_use}
        refused -= {b.key for b in found if self.suite_of[b] is in_use}
        return {b: found[b] for b in self.suite_of if b in found and b.key not in refused}

    def _starting(self, title: str) -> Iterator[tuple[_Name, str]]:
        """Yield each name that the title starts with, and what follows it."""
        whole = unicodedata.normalize("NFKC", title[:200])
        yield from ((name, "") for name in self._names.get(column_key(whole).replace("_", ""), ()))
        text, start = _LABELS.sub("", _SHOTS.sub("", whole)), ""
        for word in re.finditer(r"[^\W\d_]+|\d+|(?<=\w)\+", text):
            start += "plus" if word[0] == "+" else word[0].casefold()
            rest = text[word.end() :]
            if start in self._names and not rest.startswith("+"):
                is_in_brackets = text[: word.end()].count("(") > text[: word.end()].count(")")
                rest = "(" + rest.lstrip(", ") if is_in_brackets else rest
                yield from ((name, re.sub(r"\([\s,]*\)", "", rest).strip(" -_")) for name in self._names[start])

    def _set_ups_differ(self, benchmark: Benchmark) -> bool:
        return benchmark.generative or not benchmark.task or self.suite_of[benchmark].is_cited

    def _alone_in_their_suites(self, found: dict[Benchmark, tuple[int, str]]) -> dict[Benchmark, tuple[int, str]]:
        suites = Counter(self.suite_of[b].key for b in found)
        return {b: match for b, match in found.items() if suites[self.suite_of[b].key] == 1}

    def too_vague(self, title: str) -> str:
        """Return a hint if a header such as `GPQA` is too vague for the current suite, else an empty string."""
        start = f"{bare_name(title.partition('(')[0])}_"
        labels = [b.label for b in self._suites[0].benchmarks.values() if slug(b.label).startswith(start)]
        return f"if it is {' or '.join(labels)}, name it so" if labels else ""

    def _mismatch(self, title: str, named: list[Benchmark]) -> str:
        if named:
            return f"{named[0].label} is {named[0].shots}-shot on {self.suite_of[named[0]].name}"
        if vague := self.too_vague(title):
            return vague
        begun = (name.benchmark for name, _ in self._starting(title))
        alike = [b for b in begun if self.suite_of[b] is self._suites[0]]
        alike += [b for b in self.suite_of if b.resembles(bare_name(title))]
        if not alike:
            return ""
        suite = self.suite_of[alike[0]]
        return f"another test than {alike[0].label}" + ("" if suite is self._suites[0] else f" on {suite.name}")


def _names_another_metric(qualifier: str, benchmark: Benchmark) -> bool:
    """Return whether a header says `acc` where the benchmark's metric is `acc_norm`. Makers use `Acc.` for either."""
    return slug(qualifier) in ("acc", "accuracy") and "acc_norm" in many(benchmark.metric)


def shots_for_all(heading: str) -> int | None:
    """Return the shots that a heading such as `Zero-shot results` states for its whole table."""
    return stated_shots(heading) if len(heading) <= 80 and len(_SHOTS.findall(heading)) == 1 else None


def _at_shots(benchmarks: list[Benchmark], shots: int | None) -> list[Benchmark]:
    exact = [b for b in benchmarks if shots is None or b.shots in (None, shots)]
    return [b for b in benchmarks if b in exact or (b.takes(shots) and all(b.task != other.task for other in exact))]


def _same_task(a: Benchmark, b: Benchmark) -> bool:
    return bool(a.task) and many(a.task)[0] == many(b.task or "")[0] and a.metric_keys == b.metric_keys
