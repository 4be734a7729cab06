"""Remakes the table of the ImageNet classes that each WordNet noun covers, from Debian's wordnet-base."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from visaudit.data import wordnet
from visaudit.data.class_names import imagenet_aliases
from visaudit.data.words.sources import DEBIAN_WORDNET


def main(folder: Path) -> None:
    """Write the table beside the module that reads it."""
    words, parents = {}, {}
    for fields in _entries(folder / "data.noun"):
        count = int(fields[3], 16)
        words[fields[0]] = tuple(word.replace("_", " ") for word in fields[4 : 4 + 2 * count : 2])
        parents[fields[0]] = [fields[place + 1] for place, field in enumerate(fields) if field == "@"]
    covered = defaultdict(set)
    for output, synset in enumerate(_imagenet_synsets(words)):
        waiting = [synset]
        while waiting:
            covered[above := waiting.pop()].add(output)
            waiting += parents[above]
    table = {}
    for fields in _entries(folder / "index.noun"):
        first, *others = (sorted(covered.get(synset, ())) for synset in fields[-int(fields[2]) :])
        if first or any(others):
            table[fields[0]] = [wordnet.as_ranges(outputs) for outputs in (first, *filter(None, others))]
    lines = (f"{json.dumps(word)}: {json.dumps(senses)}" for word, senses in table.items())
    Path(str(wordnet.TABLE)).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _entries(path: Path) -> Iterator[list[str]]:
    return (line.partition("|")[0].split() for line in path.read_text().splitlines() if not line.startswith(" "))


def _imagenet_synsets(words: dict[str, tuple[str, ...]]) -> Iterator[str]:
    """Yield each class's synset. Debian's corrections shift the offsets a little, so the words identify it."""
    by_words = defaultdict(list)
    for synset, names in words.items():
        by_words[names].append(synset)
    for *names, identifier in imagenet_aliases():
        yield min(by_words[tuple(names)], key=lambda synset: abs(int(synset) - int(identifier[1:])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=DEBIAN_WORDNET)
    main(parser.parse_args().folder)
