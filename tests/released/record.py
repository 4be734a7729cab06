"""Writes `snapshots/` and `fixtures.tar.xz`. It is run against the release's source, and never against later code.

The tests beside it hold what commit 1567d67 promised. When one fails, repair the code: recording again with later code
would only forget the promise. This script alone imports internal modules, under the names that the release gave them.
To run it, copy this folder into the `tests/` of a checkout of that commit, and from that checkout's root give:

    PYTHONPATH=src:tests OMP_NUM_THREADS=1 python -m released.record

Naming `surface`, `fixtures` or `outputs` after that records only those.
"""

import json
import os
import shutil
import sys
import tarfile
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import conftest  # noqa: F401 (It takes the libraries offline, and removes any keys.)
import loopback
import numpy as np
import pytest
import samples
import tiny_models
import torch
import transformers
from PIL import Image
from released import runs, surface
from released.runs import run
from safetensors.torch import save_file

# Whole numbers times powers of two are added exactly, so the cache's key is the same on every processor.
MODEL = """
import numpy as np, torch
def prepare(image):
    pixels = np.array(image.resize((4, 4), 0), dtype=np.float32)
    return torch.tensor(np.stack([pixels[:2].sum((0, 1)), pixels[2:].sum((0, 1))]) / 1024 - 1)[None]
def shortcut():
    layer = torch.nn.Linear(6, 2)
    layer.bias.data = torch.tensor([0.25, 0])
    layer.weight.data = torch.tensor([[0.0, 0, 0, 0, 0, 0], [1, 2, -1, 1, -2, -1]])
    return torch.nn.Sequential(torch.nn.Flatten(), layer), prepare
"""
SCORER = """
import numpy as np
def score(images):
    return [0.9 if np.array(image)[..., 0].mean() > np.array(image)[..., 2].mean() else 0.5 for image in images]
"""
WORDS = "snow, grass, red, blue, ball, hat, wheel, window, water, night, fur, road"
LIVE_CHANNELS = 6


def write_snapshot(name, content):
    """Put each innermost record on one line, which keeps the files short and their differences readable."""

    def text(value, indent=""):
        inner = value.values() if isinstance(value, dict) else ()
        if not any(isinstance(item, dict) for item in inner) and (not inner or len(json.dumps(value)) < 240):
            return json.dumps(value, ensure_ascii=False)
        lines = [f"{indent} {json.dumps(key)}: {text(item, indent + ' ')}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

    (surface.HERE / "snapshots").mkdir(exist_ok=True)
    (surface.HERE / "snapshots" / f"{name}.json").write_text(text(content) + "\n", encoding="utf-8")


@contextmanager
def scratch():
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache, chdir(folder):
        os.environ["VISAUDIT_CACHE"] = cache
        yield


def write_photos():
    """Draw blocks of colour. A dog is green above, a bus is green below, and either is red or blue all over."""
    rng, concepts, scores = np.random.default_rng(0), ["file,class,split,red,green_above,bright,spot"], ["file,score"]
    for number in range(240):
        dog, (red, bright, spot) = number % 2, rng.integers(2, size=3)
        pixels = 16 * rng.integers(6, size=(4, 4, 3)) + 32 * bright
        pixels[..., 0 if red else 2] += 128
        pixels[slice(0, 2) if dog else slice(2, 4), :, 1] += 64
        pixels[1, 1, 1] = 255 if spot else pixels[1, 1, 1]
        name = f"{runs.CLASSES[dog]}/{number}.png"
        for folder in ["photos", "few"][: 1 + (number < 12)]:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).resize((32, 32), 0).save(Path(folder, name))
        split, above = "test" if number % 8 < 2 else "train", dog ^ (rng.random() < 0.25)
        concepts.append(f"{name},{runs.CLASSES[dog]},{split},{red},{above},{bright},{spot}")
        scores += [f"{number}.png,{0.2 + 0.6 * red + 0.1 * rng.random():.3f}"] * dog
    Path("photos/concepts.csv").write_text("\n".join(concepts))
    Path("scores.csv").write_text("\n".join(scores))


def write_encoder():
    """Save a small CLIP, with its random weights rounded so that they compress."""
    vision = tiny_models.TOWER | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    config = transformers.CLIPConfig(text_config=tiny_models.TEXT_TOWER, vision_config=vision, projection_dim=16)
    model = transformers.CLIPModel(config)
    for weight in model.parameters():
        weight.data = (weight.data * 128).round() / 128
    model.save_pretrained("clip")
    pixels = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
    transformers.CLIPProcessor(pixels, tiny_models.letter_tokenizer()).save_pretrained("clip")


def write_checkpoints():
    """All but a few channels are zero. They get no gradient, so the trained weights compress too."""
    from visaudit.models.classifiers import Classifier, save_classifier

    torch.manual_seed(0)
    classifier = Classifier("timm:test_resnet", pretrained=False, classes=3, image_size=32)
    for layer in classifier.backbone.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.weight.data = (torch.arange(len(layer.weight)) < LIVE_CHANNELS).float()
        elif isinstance(layer, torch.nn.Conv2d):
            layer.weight.data[LIVE_CHANNELS:] = layer.weight.data[:, LIVE_CHANNELS:] = 0
    save_classifier(Path("classifier.safetensors"), classifier, ("kite", "dog", "bus"))
    keep(runs.WEIGHTS, "report.json")

    save_file(classifier.backbone.state_dict(), "start.safetensors")
    network = "--backbone test_resnet --weights start.safetensors --image-size 32 --head-width 4 --no-standard"
    run(f"leakage train {runs.CONCEPT_DATA} {network} --epochs 12 --learning-rate 0.01", "bottleneck")
    for path in [Path("start.safetensors"), *Path("bottleneck").glob("epoch_*")]:
        path.unlink()
    keep(runs.PROBE, "leakage.json")


def write_image_set():
    from visaudit.data import prepared
    from visaudit.data.imageset import Box, ImageSet, Mask, Sample

    picture, box = Path("photos/dog/1.png").read_bytes(), Box("dog", 1.0, 2.0, 20.0, 10.5)
    mask = Mask("dog", samples.encoded(Image.new("1", (32, 32), 1)))
    full = Sample("dog/1.png", picture, "dog", True, frozenset({"red"}), ("A red dog.",), (box,), box, masks=(mask,))
    both = (full, Sample("bare.png", picture))
    images = ImageSet(both, ("bus", "dog"), ("red", "spot"), {"red": ["red", "crimson"]}, "generated")
    prepared.write_image_set(Path("images.parquet"), images)


def write_explanations():
    np.savez("problem.npz", **samples.explain_arrays(0))
    run("explain arrays problem.npz", "explained/arrays")
    model = f"--model {runs.MODEL} --classes classes.txt --encoder {runs.ENCODER}"
    sizes = "--words words.txt --concepts 6 --dimensions 6 --max-images 24"
    run(f"explain run {model} --images photos --class bus {sizes}", "explained/run")
    shutil.rmtree("explained/run/figures")
    for name in ("arrays", "run"):
        run(f"explain export explained/{name}", f"exported/{name}")


def language_model(request):
    """Use each tool once, and then conclude."""
    if "tools" not in request:
        return {"text": "Blocks of colour."}
    asked, finding = "call0" in json.dumps(request["messages"]), '"query"' in json.dumps(request["tools"])
    if finding:
        answer = ("answer", {"description": "An absolute value.", "code": "3*abs(x)"})
        return {"calls": [answer if asked else ("query", {"inputs": [-2, 5]})]}
    if '"submit_prompts"' in json.dumps(request["tools"]):
        return {"calls": [("submit_prompts", {"high": ["a red dog"] * 10, "low": ["a blue dog"] * 10})]}
    if asked:
        words = ["red", "xyzzy", "wet grass"]
        attributes = [{"attribute": word, "phrase": f"{word} dog", "effect": "raises"} for word in words]
        return {"calls": [("conclude", {"attributes": attributes})]}
    experiments = [
        ("exemplars", {}),
        ("get_images", {"prompts": ["a red dog"]}),
        ("edit", {"images": [0], "change": "recolour", "text": "blue"}),
        ("score", {"images": [0, 1]}),
        ("describe", {"images": [1]}),
        ("summarise", {"images": [1, 2]}),
    ]
    return {"text": "I will experiment.", "calls": experiments}


def write_logs():
    """The scorer and the detector are deleted afterwards, since a replay must not need them."""
    Path("absent.py").write_text(SCORER)
    tiny_models.save_detector("OwlViT", Path("owl"))
    samples.find_records(Path("records"))
    with (
        pytest.MonkeyPatch.context() as patch,
        loopback.service("anthropic", patch, language_model),
        loopback.service("openai", patch, language_model),
    ):
        for name, command in runs.LOGGED.items():
            run(command, f"logged/{name}")
    for path in list(Path("logged").rglob("*")):
        if path.is_file() and "log" not in path.parts and path.name not in ("findings.json", "summary.json"):
            path.unlink()
    Path("absent.py").unlink()
    shutil.rmtree("owl")


def keep(command, result):
    """Run a command, and keep one of its files for the tests to compare with."""
    run(command)
    Path("expected").mkdir(exist_ok=True)
    Path("out", result).rename(Path("expected", result))
    shutil.rmtree("out")


def record_surface():
    write_snapshot("commands", surface.commands())
    write_snapshot("make_targets", surface.make_targets())
    write_snapshot("signatures", surface.signatures())


def record_fixtures():
    with scratch():
        Path("mine.py").write_text(MODEL)
        Path("classes.txt").write_text("\n".join(runs.CLASSES))
        Path("words.txt").write_text(WORDS)
        write_photos()
        for write in (write_encoder, write_logs, write_checkpoints, write_image_set, write_explanations):
            write()
        os.environ["VISAUDIT_CACHE"] = "cache"
        keep(runs.CACHED, "findings.json")

        places = [os.fsencode(place) for place in (Path.cwd(), surface.HERE.parents[1], sys.prefix)]
        with tarfile.open(runs.ARCHIVE, "w:xz") as archive:
            for path in sorted(filter(Path.is_file, Path().rglob("*"))):
                assert not any(place in path.read_bytes() for place in places), f"{path} holds an absolute path"
                entry = tarfile.TarInfo(path.as_posix())  # It names no owner or date.
                entry.size = path.stat().st_size
                with path.open("rb") as file:
                    archive.addfile(entry, file)


def record_outputs():
    works = {work.__name__: work for work in (*runs.FRESH, runs.explain_report, runs.leakage_probe)}
    for name, work in (works | {f"replay_{name}": partial(runs.replay, name) for name in runs.LOGGED}).items():
        with scratch():
            runs.unpack(".")
            write_snapshot(name, work())


if __name__ == "__main__":
    parts = {"surface": record_surface, "fixtures": record_fixtures, "outputs": record_outputs}
    for part in sys.argv[1:] or parts:
        parts[part]()
