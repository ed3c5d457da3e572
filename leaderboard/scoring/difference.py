"""One entry minus another, and whether that is more than noise."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from leaderboard.records import Answers
from leaderboard.scoring import difference_words, sets
from leaderboard.scoring.conditions import changes
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.gap import Gap, as_measured, gap_between, with_equivalence, with_interval, with_unclamped
from leaderboard.scoring.normalize import average
from leaderboard.scoring.sets import Lead
from leaderboard.scoring.uncertainty import Z95, combine
from leaderboard.suites import Benchmark, Suite

LETTERS = "ABCDEF"
"""What the entries of a comparison are called."""
_Z_FOR_POWER = Z95 + 0.84

Answered = Mapping[str, Mapping[str, Answers]]
"""An entry's answers, keyed by benchmark and then by subtask, with one attempt each."""


class Difference(msgspec.Struct, frozen=True):
    benchmarks: dict[str, Gap]
    average: Gap | None
    """The gap in the average over the benchmarks that both entries have."""
    summary: str
    lead: Lead | None = None
    """The difference in each member, if both entries have a set of results."""
    questions_to_settle: int | None = None
    """If a sample's difference is within noise, about how many questions in total would detect it."""
    topics: dict[str, Gap] = {}
    """The gap on each shown topic for which both entries have every benchmark, keyed by the topic's column."""

    def in_outline(self, suite: Suite) -> dict[str, Gap]:
        """Return the gaps on topics and benchmarks, with each topic before its benchmarks."""
        gaps = self.topics | self.benchmarks
        return {key: gaps[key] for key in suite.outline if key in gaps}


def difference(
    suite: Suite,
    a: Entry,
    b: Entry,
    answers_a: Answered,
    answers_b: Answered,
    letters: str = "",
    rivals: int = 0,
    within: float | None = None,
) -> Difference:
    """Return A minus B on each benchmark and on the average, with a summary in words.

    With two `letters`, the summary calls the entries by those letters. Without, it describes a change from baseline B.
    `rivals` is the number of entries compared with this baseline. The verdicts are corrected for that many comparisons.
    `within` is the margin of an equivalence test, in points.
    """
    changed = changed_tasks(suite, a, b)
    gaps = _benchmark_gaps(suite, a, b, answers_a, answers_b, changed)
    weights = {key: suite.benchmarks[key].weight for key in gaps}
    overall = _gap_in_mean({key: weight for key, weight in weights.items() if weight}, a, b, gaps)
    topics = _topic_gaps(suite, a, b, gaps)
    settling, questions_needed = _questions_to_settle(suite, a, b, gaps, overall)

    def with_verdicts(gap: Gap, cells: int) -> Gap:
        tests = rivals * cells or 1
        gap = with_interval(gap, tests)
        if within is None:
            return gap
        return with_equivalence(gap, within, tests, is_a_the_baseline=bool(letters))

    gaps = {key: with_verdicts(gap, len(gaps)) for key, gap in gaps.items()}
    topics = {key: replace(with_verdicts(gap, len(topics)), paired=None) for key, gap in topics.items()}
    if overall:
        overall = replace(with_verdicts(overall, 1), paired=None)
    if letters and a == b:
        return Difference(gaps, overall, f"{letters[0]} and {letters[1]} are the same entry.", topics=topics)

    lead = sets.lead(suite, a, b, weights)
    sentences = list(difference_words.headline(suite, gaps, topics, overall, letters, _is_shortened(a, b, gaps)))
    if overall and within is not None:
        sentences.append(difference_words.equivalence(overall, within, letters))
    sentences += difference_words.unlike_prompts(a, b, letters)
    sentences += difference_words.shared_limits(suite, gaps)
    sentences += difference_words.unlike_tasks(suite, gaps, changed)
    sentences += difference_words.unlike_decoding(suite, a, b, gaps, letters)
    if settling:
        sentences.append(settling)
    if lead:
        sentences.append(difference_words.across_formats(lead, letters))
    return Difference(gaps, overall, " ".join(sentences), lead, questions_needed, topics)


def changed_tasks(suite: Suite, a: Entry, b: Entry) -> dict[str, dict[str, str]]:
    """Return, for each benchmark whose tasks differ between the entries, how each setting of A's differs."""
    changed = {}
    for key in a.definitions:
        settings = task_changes(suite.benchmarks[key], a, b)
        if settings:
            changed[key] = settings
    return changed


def task_changes(benchmark: Benchmark, a: Entry, b: Entry) -> dict[str, str]:
    ours = a.definitions.get(benchmark.key)
    theirs = b.definitions.get(benchmark.key)
    if ours is None or theirs is None or ours == theirs:
        return {}
    return changes(benchmark, ours, theirs)


def _benchmark_gaps(
    suite: Suite, a: Entry, b: Entry, answers_a: Answered, answers_b: Answered, changed: Mapping[str, Mapping[str, str]]
) -> dict[str, Gap]:
    """Return the gap on each benchmark on which the two entries can be compared."""
    gaps = {}
    for key, benchmark in suite.benchmarks.items():
        score_a = a.scores.get(key)
        score_b = b.scores.get(key)
        if not (score_a and score_b and score_a.comparable and score_b.comparable):
            continue
        if "context" in changed.get(key, {}):
            continue
        gap = gap_between(benchmark, score_a, score_b, answers_a.get(key, {}), answers_b.get(key, {}))
        if benchmark.is_shown_as_measured and not benchmark.unbounded:
            gap = as_measured(benchmark, gap, score_a, score_b)
        gaps[key] = gap
    return gaps


def _topic_gaps(suite: Suite, a: Entry, b: Entry, gaps: Mapping[str, Gap]) -> dict[str, Gap]:
    topics = {}
    for key, topic in suite.shown_topics.items():
        if topic.weights.keys() <= gaps.keys():
            gap = _gap_in_mean(topic.weights, a, b, gaps)
            if gap:
                topics[key] = gap
    return topics


def _gap_in_mean(weights: Mapping[str, float], a: Entry, b: Entry, gaps: Mapping[str, Gap]) -> Gap | None:
    if not weights:
        return None
    if len(weights) == 1:
        [key] = weights
        return gaps[key]
    total = sum(weights.values())
    shares = {key: weight / total for key, weight in weights.items()}
    mean_a = average(a.scores, weights).value or 0.0
    mean_b = average(b.scores, weights).value or 0.0
    is_paired = all(gaps[key].method == "paired" for key in weights)
    stderr = combine((share, gaps[key].stderr) for key, share in shares.items())
    gap = Gap(mean_a, mean_b, mean_a - mean_b, stderr, method="paired" if is_paired else "unpaired")
    if is_paired and (_is_sampled(a, weights) or _is_sampled(b, weights)):
        # A sample and a full run are tested on the questions that both answered.
        tested = sum(share * gaps[key].tested for key, share in shares.items())
        tested_stderr = combine((share, gaps[key].tested_stderr) for key, share in shares.items())
        gap = with_unclamped(gap, tested, tested_stderr)
    return with_interval(gap)


def _is_sampled(entry: Entry, keys: Iterable[str]) -> bool:
    return any(entry.scores[key].sampled for key in keys)


def _is_shortened(a: Entry, b: Entry, gaps: Mapping[str, Gap]) -> bool:
    """Return whether a score is from only the first questions, and the other side did not ask the same ones."""
    for key, gap in gaps.items():
        for score in (a.scores[key], b.scores[key]):
            if score.limited and not score.sampled and not gap.limit:
                return True
    return False


def _questions_to_settle(
    suite: Suite, a: Entry, b: Entry, gaps: Mapping[str, Gap], overall: Gap | None
) -> tuple[str, int | None]:
    """Return a sentence and a count: how many questions would detect a difference of this size with 80% power."""
    samples = [entry for entry in (a, b) if _is_sampled(entry, gaps)]
    if not (samples and overall and overall.tested_stderr):
        return "", None
    asked = min(_questions_asked(entry, gaps) for entry in samples)
    if overall.beyond_noise:
        return f"These {asked:,} questions settle it.", None
    # More questions in the sample do not reduce the error of an unpaired full run.
    fixed_variance = 0 if overall.method == "paired" else _variance_of_full_runs(suite, (a, b), gaps)
    allowed_variance = (overall.tested / _Z_FOR_POWER) ** 2 - fixed_variance
    if allowed_variance <= 0:
        return "", None
    needed = asked * (overall.tested_stderr**2 - fixed_variance) / allowed_variance
    available = _questions_available(suite, gaps)
    if needed > available:
        return "", None
    rounded = min(available, int(float(f"{needed * 1.05:.2g}")))
    sentence = f"About {rounded:,} questions would probably settle a difference of this size; {asked:,} were asked."
    return sentence, rounded


def _questions_asked(entry: Entry, keys: Iterable[str]) -> int:
    asked = 0
    for key in keys:
        asked += sum(part.questions or 0 for part in entry.scores[key].subtasks)
    return asked


def _questions_available(suite: Suite, keys: Iterable[str]) -> int:
    available = 0
    for key in keys:
        available += sum(part.questions or 0 for part in suite.benchmarks[key].parts.values())
    return available


def _variance_of_full_runs(suite: Suite, entries: Iterable[Entry], keys: Iterable[str]) -> float:
    weights = {key: suite.benchmarks[key].weight for key in keys}
    full_runs = [entry for entry in entries if not _is_sampled(entry, weights)]
    return sum((average(entry.scores, weights).stderr or 0) ** 2 for entry in full_runs)
