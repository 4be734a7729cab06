"""ELUDE's test of generalisation (Ramaswamy et al. 2022): whether residual directions carry over to other heads."""

from dataclasses import replace

import numpy as np

from visaudit.studies.concepts.method.estimates import Analysis, exact, gain, mean, share
from visaudit.studies.concepts.method.groups import Groups, within_group
from visaudit.studies.concepts.method.linear import concept_path
from visaudit.studies.concepts.method.probe_set import ProbeSet
from visaudit.studies.concepts.method.residual import Residual, fit_residual, learn_residual, random_directions

_FEWEST_ROWS, _RANDOM_DRAWS = 3, 3
_IMPOSSIBLE = -1e4  # The logit of a class in another group.


def transfer_directions(probes: ProbeSet, groups: Groups, coarse: Residual, rank: int, seed: int) -> Analysis:
    """Explain each group's head with residual directions from each of four sources.

    Every head keeps its concept weights and its weights on the directions. Only the directions differ: they are learnt
    for that head, learnt for all heads together, reused from the coarse task, or random.
    """
    task, features, rng = probes.task, probes.scaled_features.copy(), np.random.default_rng(seed)
    heads = {name: within_group(task, classes) for name, classes in groups.members.items() if len(classes) > 1}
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
    bases = {source: [np.linalg.qr(directions.T)[0].T] for source, directions in given.items()}
    bases["random"] = [random_directions(rank, features.shape[1], rng) for _ in range(_RANDOM_DRAWS)]

    hits, table = {source: [] for source in ("concepts", "own", *bases)}, []  # type: ignore[var-annotated]
    for name, head in heads.items():
        base, test = explained[name], head.split.test
        fits = {"own": [learn_residual(features, base, head, rank)]}
        fits |= {
            source: [fit_residual(features, base, head, u, False) for u in choices] for source, choices in bases.items()
        }
        hits["concepts"].append(head.agrees(base, test).astype(float))
        for source, residuals in fits.items():
            hits[source].append(np.mean([head.agrees(base + fit.logits(features), test) for fit in residuals], axis=0))
        table.append(
            {"group": name, "classes": head.class_count, "images": len(test)}
            | {s: agreements[-1].mean() for s, agreements in hits.items()}
        )
    pooled = {source: np.concatenate(agreements) for source, agreements in hits.items()}
    measures = {
        source: mean(agreements, 0, 1) if source == "random" else share(agreements > 0)
        for source, agreements in pooled.items()
    }
    measures |= {
        f"{source}_over_random": gain(pooled[source], pooled["random"]) for source in ("own", "joint", "reused")
    }
    measures |= {"rank": exact(rank), "heads": exact(len(heads))}
    return Analysis({"elude_transfer": table}, {f"transfer_{name}": estimate for name, estimate in measures.items()})
