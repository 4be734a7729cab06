"""What the views add to an audit of twelve classes, in time and in size, and how well concepts are placed.

The audit uses the usual cache. The views are timed with an empty one, beside one pass of the model over the photos.
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from last_layer import write_model
from PIL import Image

from visaudit.audit import run
from visaudit.audit.report.page import draw
from visaudit.audit.result import AuditResult
from visaudit.audit.views import with_views
from visaudit.cli.main import main
from visaudit.data.datasets.coco import load_coco
from visaudit.data.images import image_files, jpeg_bytes
from visaudit.data.regions import regions_at
from visaudit.store.cache import VectorCache
from visaudit.studies.views.method.cells import SIDE
from visaudit.studies.views.method.places import ConceptPlacer
from visaudit.studies.views.networks import matcher_cells
from visaudit.studies.views.settings import DEFAULT_MATCHER, ViewSettings

CLASSES = 12
FITTED, AUDITED = 10, 40  # Photos of each class.


def seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    started, result = time.process_time(), work()
    return time.process_time() - started, result


def timed_views(result: AuditResult, outputs: Any, *rest: Any) -> AuditResult:
    with TemporaryDirectory() as cache, patch.dict(os.environ, VISAUDIT_CACHE=cache):
        first, viewed = seconds(lambda: with_views(result, outputs, *rest))
        repeat, _ = seconds(lambda: with_views(result, outputs, *rest))
        one_pass, _ = seconds(lambda: outputs.model.features(outputs.images, VectorCache()))
    assert viewed.views, viewed.left_out
    print(f"{len(outputs.images)} photos, {len(result.illustrations.photos)} on the page. {viewed.views.summary()}")
    print(f"Core-seconds: the model's pass {one_pass:.1f}; views {first:.1f} ({first / one_pass:.1f} times that)")
    print(f"  and on a repeat {repeat:.1f} ({repeat / one_pass:.2f} times)")
    sizes = [len(draw(replace(viewed, views=views))["report.html"]) / 1e6 for views in (None, viewed.views)]
    stored = sum(map(len, viewed.views.files().values())) / 1e6
    print(f"Megabytes: the page {sizes[0]:.1f} without views and {sizes[1]:.1f} with; the stored views {stored:.1f}")
    return viewed


def audit(cub: Path, out: Path | None, swaps: bool) -> None:
    """Audit a classifier of similar birds, whose many mistakes fill the page with confusions."""
    folders = sorted(next(cub.glob("**/images")).iterdir())[:CLASSES]
    species = {folder.name.partition(".")[2].replace("_", " "): image_files(folder) for folder in folders}
    with TemporaryDirectory() as name, patch.object(run, "with_views", timed_views):
        training = {label: [Image.open(file) for file in files[:FITTED]] for label, files in species.items()}
        model, photos = write_model(training, Path(name)), Path(name, "photos")
        for label, files in species.items():
            (photos / label).mkdir(parents=True)
            for file in files[FITTED : FITTED + AUDITED]:
                shutil.copy(file, photos / label)
        options = [*model, "--images", photos]
        options += ["--encoder-size", 128, "--out", out or Path(name, "audit"), *["--no-swaps"] * (not swaps)]
        whole, _ = seconds(lambda: main(["audit", *map(str, options)]))
    print(f"Core-seconds: the whole command, with those three timings, {whole:.1f}")


def places(coco: Path) -> None:
    """COCO's objects stand for concepts: is a concept's best cell on it, and is the best cell of another photo?"""
    settings, images = ViewSettings(), load_coco(coco / "val2017", [coco / "annotations/instances_val2017.json"])
    images = replace(images, samples=images.samples[: settings.gallery + 120])
    photos = [sample.open() for sample in images.samples]
    jpegs = [jpeg_bytes(photo, 224) for photo in photos]
    cells = matcher_cells(jpegs, DEFAULT_MATCHER, settings.matcher_size).astype(np.float32)
    present, centres = images.attribute_matrix(), (np.arange(SIDE) + 0.5) / SIDE
    placer = ConceptPlacer.fit(cells.mean(axis=1), present.astype(float), np.arange(len(images)))
    best, hits = placer.scores(cells).argmax(axis=1), []
    for concept in np.flatnonzero(placer.reliable):
        for row, other in zip(rows := np.flatnonzero(present[:, concept]), np.roll(rows, 1), strict=True):
            on_it = regions_at(images.samples[row], photos[row].size, centres, centres)[images.attribute_names[concept]]
            hits.append(on_it.ravel()[best[[row, other], concept]])
    print(f"Placed {placer.reliable.sum()} of the {(present.sum(axis=0) >= 10).sum()} objects in ten or more photos.")
    print(
        "In {} cases the best cell is in its box for {:.0%}; another photo's, {:.0%}".format(
            len(hits), *np.mean(hits, 0)
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cub and coco")
    parser.add_argument("--out", type=Path, help="where to keep the audit")
    parser.add_argument("--swaps", action="store_true", help="run the swap tests too, whose pictures join the page")
    options = parser.parse_args()
    if all((options.data / name).is_dir() for name in ("cub", "coco")):
        audit(options.data / "cub", options.out, options.swaps)
        places(options.data / "coco")
    else:
        print(f"Skipping the views' benchmark: it needs CUB and COCO in {options.data}")
