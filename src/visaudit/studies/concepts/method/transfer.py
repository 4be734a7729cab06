"""Whether residual directions carry over to other heads on the same features: one for each group of classes."""

from dataclasses import replace

import numpy as np

from visaudit.studies.concepts.method.groups import Groups, within_group
from visaudit.studies.concepts.method.linear import concept_path
from visaudit.studies.concepts.method.problem import ProbeSet
from visaudit.studies.concepts.method.residual import Residual, fit_residual, learn_residual, random_directions
from visaudit.studies.concepts.method.results import Analysis, exact, gain, mean, share

_FEWEST_ROWS, _RANDOM_DRAWS = 3, 3
_IMPOSSIBLE = -1e4  # The logit of a class in another group.


def carry_over(probes: ProbeSet, groups: Groups, coarse: Residual, rank: int, seed: int) -> Analysis:
    """Every head keeps its own concept weights and V. Only U differs: its own, shared, the coarse task's, or random."""
    task, features, rng = probes.task, probes.scaled_features.copy(), np.random.default_rng(seed)
    heads = {name: within_group(task, own) for name, own in groups.members.items() if len(own) > 1}
    heads = {name: head for name, head in heads.items() if min(map(len, head.split)) >= _FEWEST_ROWS}
    if not heads:
        return Analysis({}, {}, ("Carrying directions over was left out: no group has two classes and enough images.",))
    rank = min(rank, len(coarse.directions))
    explained = {name: concept_path(probes.concepts, head).chosen(probes.concepts) for name, head in heads.items()}

    # With the other groups' classes ruled out, all the heads are one problem with one U.
    offsets = np.full(task.logits.shape, _IMPOSSIBLE)
    for name, head in heads.items():
        rows = np.concatenate(head.split)
        offsets[np.ix_(rows, groups.members[name])] = explained[name][rows]
        # A residual has no intercept, and a group lies to one side of the very directions that tell groups apart.
        features[rows] -= features[head.split.train].mean(axis=0)
    together = replace(task, split=task.split.within(offsets.max(axis=1) > _IMPOSSIBLE))
    given = {"joint": learn_residual(features, offsets, together, rank).directions, "reused": coarse.directions[:rank]}
    # Only the span is handed on, so that no source gains from its scale.
    bases = {source: [np.linalg.qr(own.T)[0].T] for source, own in given.items()}
    bases["random"] = [random_directions(rank, features.shape[1], rng) for _ in range(_RANDOM_DRAWS)]

    hits, table = {source: [] for source in ("concepts", "own", *bases)}, []  # type: ignore[var-annotated]
    for name, head in heads.items():
        base, test = explained[name], head.split.test
        fits = {"own": [learn_residual(features, base, head, rank)]}
        fits |= {source: [fit_residual(features, base, head, u, False) for u in own] for source, own in bases.items()}
        hits["concepts"].append(head.agrees(base, test).astype(float))
        for source, own in fits.items():
            hits[source].append(np.mean([head.agrees(base + fit.logits(features), test) for fit in own], axis=0))
        table.append(
            {"group": name, "classes": head.ways, "images": len(test)} | {s: own[-1].mean() for s, own in hits.items()}
        )
    pooled = {source: np.concatenate(own) for source, own in hits.items()}
    measures = {source: mean(own, 0, 1) if source == "random" else share(own > 0) for source, own in pooled.items()}
    measures |= {
        f"{source}_over_random": gain(pooled[source], pooled["random"]) for source in ("own", "joint", "reused")
    }
    measures |= {"rank": exact(rank), "heads": exact(len(heads))}
    return Analysis({"elude_transfer": table}, {f"transfer_{name}": own for name, own in measures.items()})
