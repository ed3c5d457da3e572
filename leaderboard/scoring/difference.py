"""One entry minus another, and whether that is more than noise."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec
from msgspec.structs import replace

from leaderboard.records import Answers
from leaderboard.scoring import limits, sets
from leaderboard.scoring.conditions import GREEDY, changes
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.gap import Gap, as_measured, gap_between, with_equivalence, with_interval, with_unclamped
from leaderboard.scoring.normalize import average
from leaderboard.scoring.sets import Lead
from leaderboard.scoring.uncertainty import Z95, combine
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import listing, points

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
        return {key: gap for key in suite.outline if (gap := self.benchmarks.get(key) or self.topics.get(key))}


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
    gaps, changed = {}, changed_tasks(suite, a, b)
    for key, benchmark in suite.benchmarks.items():
        ours, theirs = a.scores.get(key), b.scores.get(key)
        if not (ours and theirs and ours.comparable and theirs.comparable):
            continue
        if "context" in changed.get(key, {}):
            continue
        gaps[key] = gap_between(benchmark, ours, theirs, answers_a.get(key, {}), answers_b.get(key, {}))
        if benchmark.is_shown_as_measured and not benchmark.unbounded:
            gaps[key] = as_measured(benchmark, gaps[key], ours, theirs)
    overall = _mean({key: suite.weights[key] for key in gaps if suite.weights[key]}, a, b, gaps)
    whole = {key: topic.weights for key, topic in suite.shown_topics.items() if topic.weights.keys() <= gaps.keys()}
    topics = {key: gap for key, weights in whole.items() if (gap := _mean(weights, a, b, gaps))}
    settling, needed = _settling(suite, a, b, gaps, overall)

    def finished(gap: Gap, cells: int) -> Gap:
        tests = rivals * cells or 1
        gap = with_interval(gap, tests)
        return gap if within is None else with_equivalence(gap, within, tests, is_a_the_baseline=bool(letters))

    gaps = {key: finished(gap, len(gaps)) for key, gap in gaps.items()}
    topics = {key: replace(finished(gap, len(topics)), paired=None) for key, gap in topics.items()}
    overall = overall and replace(finished(overall, 1), paired=None)
    unlike = [entry.scores[key] for entry in (a, b) for key, gap in gaps.items() if not gap.limit]
    shortened = any(score.limited and not score.sampled for score in unlike)
    if letters and a == b:
        return Difference(gaps, overall, f"{letters[0]} and {letters[1]} are the same entry.", topics=topics)
    bounded = {key: gap for key, gap in gaps.items() if not gap.unbounded}
    summary = _summary(suite, bounded, topics, overall, letters, shortened)
    if moves := [_move(suite.benchmarks[key], gap, letters) for key, gap in gaps.items() if gap.unbounded]:
        summary = f"{summary if bounded else ''} {' '.join(moves)}".strip()
    if overall and within is not None:
        summary += f" {_equivalence(overall, within, letters)}"
    summary += "".join(f" {sentence}" for sentence in _unlike_prompts(a, b, letters))
    summary += "".join(f" {sentence}" for sentence in _caveats(suite, gaps, changed))
    summary += "".join(f" {sentence}" for sentence in _unlike_decoding(suite, a, b, gaps, letters))
    lead = sets.lead(suite, a, b, {key: suite.weights[key] for key in gaps})
    summary = " ".join(filter(None, [summary, settling, _holds(lead, letters) if lead else None]))
    return Difference(gaps, overall, summary, lead, needed, topics)


def _caveats(suite: Suite, gaps: Mapping[str, Gap], changed: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    for limit in sorted({gap.limit for gap in gaps.values() if gap.limit}):
        keys = [key for key, gap in gaps.items() if gap.limit == limit]
        subject = "This is" if len(keys) == len(gaps) else f"For {suite.labels(keys)}, this is"
        yield f"{subject} on {limits.first_questions(limit, [suite.benchmarks[key] for key in keys])}."
    if different := [key for key in changed if key in gaps]:
        yield f"The two ran different tasks for {suite.labels(different)}, which may be the cause."
    for key, words in changed.items():
        if "context" in words:
            yield f"{suite.label(key)} is not compared: a perplexity depends on the context ({words['context']})."


def _equivalence(overall: Gap, within: float, letters: str) -> str:
    ours, theirs = tuple(reversed(letters)) or ("it", "the baseline")
    margin = f"{within:g} point{'' if within == 1 else 's'}"
    findings = {
        "equivalent": f"{ours} is within {margin} of {theirs}",
        "no worse": f"{ours} is at most {margin} worse than {theirs}",
        "worse": f"{ours} is over {margin} worse than {theirs}",
    }
    if overall.within in findings:
        return f"On average, {findings[overall.within]}, with 95% confidence."
    return f"These questions do not show that {ours} is within {margin} of {theirs}."


def _unlike_prompts(a: Entry, b: Entry, letters: str) -> Iterator[str]:
    ours, theirs = (sorted({run.member for run in entry.runs if run.member.startswith("prompt")}) for entry in (a, b))
    if ours and theirs and ours != theirs:
        names = letters or ("this run", "the baseline")
        yield f"The prompts differ: {names[0]} counts under {listing(ours)}, and {names[1]} under {listing(theirs)}."


def _settling(suite: Suite, a: Entry, b: Entry, gaps: Mapping[str, Gap], overall: Gap | None) -> tuple[str, int | None]:
    """Return a sentence and a count: how many questions would detect a difference of this size with 80% power."""
    sides = ([entry.scores[key] for key in gaps] for entry in (a, b))
    sampled = [own for own in sides if any(score.sampled for score in own)]
    if not (sampled and overall and (stderr := overall.tested_stderr)):
        return "", None
    asked = min(sum(part.questions or 0 for score in own for part in score.subtasks) for own in sampled)
    if overall.beyond_noise:
        return f"These {asked:,} questions settle it.", None
    # More questions in the sample do not reduce the error of an unpaired full run.
    weights = {key: suite.weights[key] for key in gaps}
    whole = [average(e.scores, weights).stderr or 0 for e in (a, b) if not any(e.scores[key].sampled for key in gaps)]
    fixed = 0 if overall.method == "paired" else sum(error**2 for error in whole)
    room = (overall.tested / _Z_FOR_POWER) ** 2 - fixed
    needed = asked * (stderr**2 - fixed) / room if room > 0 else math.inf
    most = sum(part.questions or 0 for key in gaps for part in suite.benchmarks[key].parts.values())
    if needed > most:
        return "", None
    rounded = min(most, int(float(f"{needed * 1.05:.2g}")))
    return (
        f"About {rounded:,} questions would probably settle a difference of this size; {asked:,} were asked.",
        rounded,
    )


def _holds(lead: Lead, letters: str) -> str:
    """Describe the difference under each seed and format. These are plain counts, and no test for noise."""
    values, who = lead.by_member.values(), letters[0] if letters else "It"
    every = f"{len(values):,} formats and seeds"
    span = f"by {points(min(values), signed=True)} to {points(max(values), signed=True)}"
    if not (lead.ahead or lead.behind):
        return f"The two tie under all {every}."
    if len(values) in (lead.ahead, lead.behind):
        return f"{who} is {'ahead' if lead.ahead else 'behind'} under all {every}, {span}."
    largest = max(lead.by_member, key=lambda member: abs(lead.by_member[member]))
    return (
        f"Of {every}, {who.replace('It', 'it')} is ahead in {lead.ahead:,} and behind in {lead.behind:,}, {span}. "
        f"The gap is largest under '{largest}'. These counts are not tested for noise."
    )


def _mean(weights: Mapping[str, float], a: Entry, b: Entry, gaps: Mapping[str, Gap]) -> Gap | None:
    if len(weights) < 2:
        return next((gaps[key] for key in weights), None)
    shares = {key: weight / sum(weights.values()) for key, weight in weights.items()}
    ours, theirs = (average(entry.scores, weights).value or 0.0 for entry in (a, b))
    is_paired = all(gaps[key].method == "paired" for key in weights)
    stderr = combine((share, gaps[key].stderr) for key, share in shares.items())
    gap = Gap(ours, theirs, ours - theirs, stderr, method="paired" if is_paired else "unpaired")
    if is_paired and any(entry.scores[key].sampled for entry in (a, b) for key in weights):
        # A sample and a full run are tested on the questions that both answered.
        shared = sum(share * gaps[key].tested for key, share in shares.items())
        gap = with_unclamped(gap, shared, combine((share, gaps[key].tested_stderr) for key, share in shares.items()))
    return with_interval(gap)


def _unlike_decoding(suite: Suite, a: Entry, b: Entry, keys: Iterable[str], letters: str) -> Iterator[str]:
    by_words: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for key in keys:
        if a.decoding.get(key, GREEDY) != b.decoding.get(key, GREEDY):
            by_words[a.decoding.get(key), b.decoding.get(key)].append(key)
    names, unknown = letters or ("this run", "the baseline"), "no sampling on record"
    for (ours, theirs), unlike in by_words.items():
        yield (
            f"On {suite.labels(unlike)}, {names[0]} had {ours or unknown}, and {names[1]} {theirs or unknown}, "
            "which alone can move a score."
        )


def changed_tasks(suite: Suite, a: Entry, b: Entry) -> dict[str, dict[str, str]]:
    """Return, for each benchmark whose tasks differ between the entries, how each setting of A's differs."""
    shared = (key for key in a.definitions if key in b.definitions and a.definitions[key] != b.definitions[key])
    changed = {key: changes(suite.benchmarks[key], a.definitions[key], b.definitions[key]) for key in shared}
    return {key: words for key, words in changed.items() if words}


def _move(benchmark: Benchmark, gap: Gap, letters: str) -> str:
    if not gap.difference:
        return f"{benchmark.label} is the same."
    size = f"{abs(gap.difference):.4g}" if gap.relative is None else f"{abs(gap.relative):.1%}"
    rose = gap.difference > 0
    change = f"is {size} {'higher' if rose else 'lower'} for {letters[0]}" if letters else ""
    change = change or f"{'rose' if rose else 'fell'} {size}"
    sense = "worse" if rose == benchmark.lower_is_better else "better"
    return f"{benchmark.label} {change}, which is {sense} ({gap.verdict})."


def _on_the_mean(overall: Gap | None, scope: str, letters: str) -> str:
    if overall is None:
        return "The two share no averaged benchmark"
    size = abs(overall.difference)
    if letters and size < 0.005:
        return f"{letters[0]} and {letters[1]} are level on {scope}"
    if letters:
        side = "ahead of" if overall.difference >= 0 else "behind"
        return f"{letters[0]} is {size:.2f} points {side} {letters[1]} on {scope} ({overall.verdict})"
    if overall.b >= 1 and overall.difference <= 0:
        return f"Keeps {overall.a / overall.b:.1%} of {scope}"
    return f"{'Gains' if overall.difference >= 0 else 'Loses'} {size:.2f} points on {scope}"


def _summary(
    suite: Suite, gaps: dict[str, Gap], topics: dict[str, Gap], overall: Gap | None, letters: str, shortened: bool
) -> str:
    if not gaps:
        return "The two share no comparable benchmark."
    is_whole = all(key in gaps for key, weight in suite.weights.items() if weight)
    shared = [key for key in gaps if suite.weights[key]]
    scope = "the average" if is_whole else f"{'the mean of ' * (len(shared) > 1)}{suite.labels(shared)}"
    opening = "A shortened run makes this provisional" if shortened else _on_the_mean(overall, scope, letters)
    noun = "benchmark"
    if suite.is_folded and is_whole:  # among so many benchmarks, some always differ by chance
        gaps, noun = {key: gap for key in suite.overview if (gap := topics.get(key) or gaps.get(key))}, "topic"
    fell = [key for key, gap in gaps.items() if gap.excludes_zero and gap.difference < 0]
    rose = [key for key, gap in gaps.items() if gap.excludes_zero and gap.difference > 0]
    hidden = [key for key, gap in gaps.items() if gap.only_before_clamp]
    unknown = [key for key, gap in gaps.items() if gap.beyond_noise is None]
    clauses = [opening]
    if letters and (fell or rose):
        leads = (
            f"{who} leads on {suite.labels(keys)}" for who, keys in zip(letters, (rose, fell), strict=True) if keys
        )
        clauses.append(f"by more than noise, {', and '.join(leads)}")
    elif fell or rose:
        moves = (f"{suite.labels(keys)} {verb}" for keys, verb in ((fell, "fell"), (rose, "rose")) if keys)
        only = "only " if len(fell + rose) == 1 < len(gaps) and not (unknown or shortened or hidden) else ""
        clauses.append(f"{only}{', and '.join(moves)} by more than noise")
    elif shortened:
        clauses.append("it has too few questions to tell a difference from noise")
    elif len(unknown) < len(gaps) and not hidden:
        which = f"no {noun}" if len(suite.bounded) == len(suite.benchmarks) else f"no {noun} in it"
        clauses.append(f"{which} {'differs' if letters else 'moved'} by more than noise")
    for key in hidden:
        change = points(gaps[key].tested, signed=True)
        clauses.append(f"before clamping, {suite.label(key)} differs by {change}, which is more than noise")
    if unknown:
        clauses.append(f"the noise of {suite.labels(unknown)} is not known")
    return "; ".join(clauses) + "."
