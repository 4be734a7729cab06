"""The experiment on one behaviour: every search with words, and again with random directions as the control."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from visaudit.arrays import Bools, Ints
from visaudit.studies.explain.method import metrics
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.control import ChosenRule, RuleTest
from visaudit.studies.explain.method.explanations import KINDS, Explanations, Kind
from visaudit.studies.explain.method.incidence import Incidence
from visaudit.studies.explain.method.metrics import Rows
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.rules import Firing, where_rules_fire
from visaudit.studies.explain.method.search import saturated, search
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.settings import ENUMERATORS, ControlSettings, ExplainSettings, SearchSettings

_RULES = 3
_OUTSIDE_IMAGES = 500


@dataclass(frozen=True)
class MeasuredSearch:
    """One search's explanations, and its rows in each table of metrics."""

    directions: str
    settings: SearchSettings
    concept_names: tuple[str, ...]
    image_rows: Ints
    explanations: Explanations
    tables: defaultdict[str, Rows] = field(default_factory=lambda: defaultdict(list))

    def add(self, table: str, kind: Kind, rows: Rows) -> None:
        """Add rows about one kind of explanation to a table."""
        self.tables[table] += ({"kind": kind} | row for row in rows)


def explain_behaviour(
    classifier: AlignedClassifier, selected: Bools, relevant: Bools | None, settings: ExplainSettings, seed: int
) -> Iterator[MeasuredSearch]:
    """Run and measure each search on the `selected` images, one at a time, since each can fill the memory.

    `relevant` marks the words that suit the behaviour's classes, if it has any.
    """
    outside = _outside(classifier, selected, seed)
    for directions in classifier.problems:
        rows = classifier.qualifying(directions, selected, settings)[: settings.max_images]
        if not len(rows):
            continue
        problem = classifier.problem(directions, rows)
        enumerated: dict[str, Explanations] = {}
        for search_settings in settings.searches():
            eraser, algorithm = search_settings.eraser, search_settings.algorithm
            if algorithm in ("xpenum", "xpsatenum"):
                if eraser not in enumerated:
                    enumerated[eraser] = search(
                        problem, search_settings.model_copy(update={"algorithm": "xpenum"}), seed
                    )
                found = enumerated[eraser]
                found = found if algorithm == "xpenum" else saturated(problem, search_settings, found)
            elif directions == "words" or algorithm in ENUMERATORS:
                found = search(problem, search_settings, seed)
            else:
                continue
            result = MeasuredSearch(directions, search_settings, problem.concept_names, rows, found)
            _measure(result, relevant if directions == "words" else None)
            if directions == "words" and algorithm in ENUMERATORS and len(rows) > 1:
                _measure_on_halves(result, problem, outside, enumerated, seed)
            yield result


def tested_rules(
    classifier: AlignedClassifier, selected: Bools, split: Split, settings: ExplainSettings, seed: int
) -> Rows:
    """Return a row for each eraser's leading rules, tested on held-out images under one level for them all."""
    control = ControlSettings()
    control = control.model_copy(update={"rule_words": min(control.rule_words, settings.depth)})
    words, erasers = classifier.problems["words"], dict.fromkeys(settings.erasers)
    test = RuleTest(words.of_images, classifier.draws, split, control, classifier.absent)
    outside, rows = _outside(classifier, selected, seed), []
    for eraser in erasers:
        tested = test.run(selected & classifier.alignment.faithful, eraser, _RULES)
        chosen = [rule.chosen for rule in tested]
        elsewhere = where_rules_fire([rule[:2] for rule in chosen], outside, eraser, survivors=True)
        for rule, measures in zip(tested, _rule_rows(chosen, words, elsewhere), strict=True):
            p_value = min(1.0, len(KINDS) * len(erasers) * rule.p_value)
            search_key = {"eraser": eraser, "algorithm": "naive", "directions": "words", "kind": rule.chosen.kind}
            verdict = {
                "control_share": float(rule.control_hits.mean()) / len(rule.held_out),
                "control_draws": len(rule.control_hits),
                "p_value": p_value,
                "beats_random": p_value <= control.level,
            }
            rows.append(search_key | measures | verdict)
    return rows


def _outside(classifier: AlignedClassifier, selected: Bools, seed: int) -> Problem:
    others = np.flatnonzero(~selected & classifier.alignment.faithful)
    return classifier.problem("words", np.random.default_rng(seed).permutation(others)[:_OUTSIDE_IMAGES])


def _measure(result: MeasuredSearch, relevant: Bools | None) -> None:
    found = result.explanations
    searched: dict[str, object] = {
        "concepts": len(result.concept_names),
        "images": found.images,
        "explained": len(found.explained()),
        "changed_by_eraser": len(found.changed_by_eraser),
        "unfinished": len(found.unfinished),
    }
    result.tables["searches"].append(searched)
    for kind in KINDS[:1] if result.settings.algorithm == "robust" else KINDS:
        incidence = Incidence.of(found, kind)
        result.add("sizes", kind, metrics.sizes_and_proofs(incidence))
        if result.settings.algorithm in ENUMERATORS:
            result.add("counts", kind, metrics.explanations_per_image(incidence))
            result.add("top", kind, metrics.top_explanations(incidence, result.concept_names))
            result.add("decay", kind, metrics.coverage_decay(incidence))
            result.add("cover", kind, metrics.maximum_coverage(incidence))
            result.add("by_size", kind, metrics.coverage_by_size(incidence))
            result.add("rcic", kind, metrics.rcic(incidence))
            if relevant is not None:
                result.add("validity", kind, metrics.validity(incidence, relevant))
    if result.settings.algorithm in ENUMERATORS:
        result.tables["seconds"] += metrics.seconds_per_image(found)


def _measure_on_halves(
    result: MeasuredSearch, problem: Problem, outside: Problem, enumerated: dict[str, Explanations], seed: int
) -> None:
    """Measure generalisability, and try on the second half of the images the rules that the first half chose."""
    settings = result.settings
    halves = np.array_split(np.random.default_rng(seed).permutation(len(result.image_rows)), 2)
    found = [result.explanations] * 2
    if settings.algorithm == "xpsatenum":
        # Each half on its own, or they would agree only because they had swapped explanations.
        found = [saturated(problem, settings, enumerated[settings.eraser], set(half.tolist())) for half in halves]
    rules, chosen = [], []
    for kind in KINDS:
        first, second = (
            Incidence.of(explanations, kind, half) for explanations, half in zip(found, halves, strict=True)
        )
        result.add("generalisability", kind, metrics.generalisability(first, second))
        for row, _ in first.greedy_cover(_RULES):
            rules.append((kind, first.explanation(row)))
            chosen.append(int(first.counts[row]) / len(first.images))
    held_out = where_rules_fire(rules, problem, settings.eraser).fires[:, halves[1]]
    elsewhere = where_rules_fire(rules, outside, settings.eraser)
    tried = [ChosenRule(*rule, share, fires) for rule, share, fires in zip(rules, chosen, held_out, strict=True)]
    for rule, measures in zip(tried, _rule_rows(tried, problem, elsewhere), strict=True):
        result.add("rules", rule.kind, [measures])


def _rule_rows(rules: Sequence[ChosenRule], problem: Problem, elsewhere: Firing) -> Iterator[dict[str, object]]:
    """Yield how often each rule fires on the held-out images, and outside the behaviour."""
    outside_images = elsewhere.fires.shape[1]
    for row, (kind, rule, chosen_on, fires) in enumerate(rules):
        so_far = [earlier.fires for earlier in rules[: row + 1] if earlier.kind == kind]
        yield {
            "rank": len(so_far),
            "positive": rule.words(problem.concept_names, 1),
            "negative": rule.words(problem.concept_names, -1),
            "chosen_on": chosen_on,
            "held_out": float(fires.mean()),
            "held_out_together": float(np.any(so_far, axis=0).mean()),
            "held_out_images": len(fires),
            "fires_outside": float(elsewhere.fires[row].mean()) if outside_images else None,
            "signs_outside": float(elsewhere.signs_match[row].mean()) if outside_images else None,
            "outside_images": outside_images,
        }
