"""Aligns each classifier with the encoder, builds its vocabulary and explains its behaviours."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from visaudit.explain.alignment import align
from visaudit.explain.study import SearchResult, explain_behaviour
from visaudit.explain.vocabulary import distinct_words
from visaudit.pipeline.run import Run
from visaudit.stats.regression import AffineMap
from visaudit.store.formats import EMBEDDINGS, EXPLANATIONS, Row, write_result


def explain(run: Run) -> None:
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    with run.output("explain") as out:
        about = {name: _explain_classifier(run, name, tables, out) for name in run.params.explain.cases}
        for table in ("alignment", "behaviours", "searches", "rules", "cover"):
            write_result(out, table, tables[table], about)


def _explain_classifier(run: Run, name: str, tables: defaultdict[str, list[Row]], out: Path) -> dict[str, Any]:
    settings = run.params.explain.study
    arrays, details = EMBEDDINGS.read_arrays(run.results / "embed_explain" / f"{name}.safetensors")
    features, labels, train = arrays["features"], arrays["labels"], arrays["train"]
    head = AffineMap(arrays["weight"], arrays["bias"])
    predicted = head(features).argmax(axis=1)
    alignment = align(features, arrays["embeddings"], head, train, settings.ridge)
    words = distinct_words(details["words"], arrays["word_vectors"], arrays["class_vectors"], settings.max_word_cosine)
    for trip in alignment.quality:
        accuracy = float((predicted == labels)[train == (trip.part == "train")].mean())
        tables["alignment"].append({"classifier": name, **trip._asdict(), "classifier_accuracy": accuracy})

    for number, behaviour in enumerate(run.params.explain.cases[name].behaviours, start=1):
        selected = behaviour.select(predicted, labels, details["classes"])
        case = {"classifier": name, "behaviour": behaviour.description()}
        excluded = int((selected & ~alignment.faithful).sum())
        counts = {
            "images": int(selected.sum()),
            "changed_by_alignment": excluded,
            "candidate_words": len(words.names),
        }
        tables["behaviours"].append(case | counts)
        for position, result in enumerate(explain_behaviour(alignment, selected, words, settings, run.params.seed)):
            search = case | {"search": result.settings.description(), "directions": result.directions}
            EXPLANATIONS.write_table(
                out / "explanations" / f"{name}-{number}-{position + 1}.parquet",
                result.explanations.to_table(),
                search | {"concept_names": result.concept_names, "image_rows": result.image_rows},
            )
            _tabulate(search, result, tables)
    return {"source": details["source"], "attribute_words": details["attribute_words"]}


def _tabulate(search: Row, result: SearchResult, tables: defaultdict[str, list[Row]]) -> None:
    found = result.explanations
    counts = {"concepts": len(result.concept_names), "images": found.images, "skipped": len(found.skipped)}
    counts |= {
        "axps": found.count("axp"),
        "cxps": found.count("cxp"),
        "proven_minimal": found.proven_minimal(),
    }
    tables["searches"].append(search | counts | {"seconds": found.seconds})
    for coverage in result.coverage:
        kind = search | {"kind": coverage.kind}
        tables["rules"] += (kind | {"rank": rank, **rule._asdict()} for rank, rule in enumerate(coverage.top, 1))
        tables["cover"] += (kind | {"k": k, "coverage": share} for k, share in enumerate(coverage.best_cover, 1))
