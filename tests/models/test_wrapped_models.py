import numpy as np
import pytest
import torch
import transformers
from loaded_models import PHOTOS, load, run, stacked
from torch import nn

from visaudit.errors import InputError
from visaudit.models.loading import weights_key

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

WHOLE = {"resize": "stretch", "mean": [0], "std": [1]}


def save_graph(path, shape, kind=np.float32, seed=0, external=False, notes=None, name="image"):
    """Write a linear classifier that also returns its probabilities, and return its weights."""
    weights = np.random.default_rng(seed).normal(size=(np.prod(shape[1:]), 3)).astype(np.float32) / 99
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        helper.make_node("Cast", [name], ["real"], to=real),
        helper.make_node("Flatten", ["real"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    image = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
    outputs = [helper.make_tensor_value_info(output, real, [shape[0], 3]) for output in ("logits", "probabilities")]
    graph = helper.make_graph(nodes, "linear", [image], outputs, [onnx.numpy_helper.from_array(weights, "weights")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, notes or {})
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location="weights.bin")
    return weights


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (["batch", 3, 12, 16], np.float32),
        ([1, 3, 12, 16], np.float16),
        ([2, 12, 16, 3], np.float32),
        ([4, 12, 16, 3], np.uint8),
        (["batch", 12, 16, 1], np.float32),
    ],
)
def test_an_onnx_graph_gets_the_input_that_it_declares(tmp_path, shape, kind):
    weights = save_graph(tmp_path / "model.onnx", shape, kind)
    loaded = load(tmp_path / "model.onnx", **({"resize": "stretch"} if kind is np.uint8 else WHOLE))
    pixels = np.stack([photo.convert("L" if shape[3] == 1 else "RGB").resize((16, 12), 2) for photo in PHOTOS])
    pixels = pixels.transpose(0, 3, 1, 2) if shape[1] == 3 else pixels
    expected = (pixels if kind is np.uint8 else pixels / 255).reshape(3, -1) @ weights
    outputs = run(loaded)
    np.testing.assert_allclose(outputs["logits"], expected, atol=1e-3)
    assert list(outputs) == ["logits", "probabilities"] and not loaded.warnings


def test_an_onnx_file_says_what_was_assumed_and_refuses_what_cannot_apply(tmp_path):
    save_graph(path := tmp_path / "model.onnx", [1, 3, 12, 16])
    assert "12 px high and 16 px wide" in load(path).warnings[0]
    assert not load((path, lambda photo: torch.zeros(3, 12, 16))).warnings
    with pytest.raises(InputError, match="takes only images of 12 px high"):
        load(path, image_size=32)
    save_graph(path, [1, 3, 12, 16], np.uint8)
    with pytest.raises(InputError, match="--mean cannot apply"):
        load(path, mean=[0.5])
    path.write_text("not a graph")
    with pytest.raises(InputError, match="ONNX Runtime cannot load"):
        load(path)


def test_an_export_from_ultralytics_brings_its_names_and_preprocessing(tmp_path):
    notes = {"author": "Ultralytics", "task": "classify", "names": "{0: 'cat', 1: 'dog', 2: 'fox'}"}
    save_graph(tmp_path / "best.onnx", [1, 3, 16, 16], notes=notes)
    loaded = load(tmp_path / "best.onnx")
    assert loaded.class_names == ("cat", "dog", "fox") and "mean 0, 0, 0;" in loaded.preprocessing_text


def test_an_export_from_hugging_face_uses_its_folders_processor_and_names(tmp_path):
    save_graph(tmp_path / "onnx" / "model.onnx", ["batch", 3, 16, 16], name="pixel_values")
    transformers.ViTConfig(id2label={0: "cat", 1: "dog", 2: "fox"}).save_pretrained(tmp_path)
    (processor := transformers.ViTImageProcessor(size={"height": 16, "width": 16})).save_pretrained(tmp_path)
    loaded = load(tmp_path / "onnx" / "model.onnx")
    torch.testing.assert_close(stacked(loaded.prepare), processor(PHOTOS, return_tensors="pt")["pixel_values"])
    assert loaded.class_names == ("cat", "dog", "fox") and not loaded.warnings


def test_the_hash_covers_weights_in_a_file_beside_the_graph(tmp_path):
    paths = [tmp_path / name / "model.onnx" for name in "abc"]
    for path, seed in zip(paths, (0, 0, 1), strict=True):
        save_graph(path, [1, 3, 12, 16], seed=seed, external=True)
    first, same, other = (load(path).fingerprint() for path in paths)
    assert paths[0].read_bytes() == paths[2].read_bytes() and first == same != other
    (tmp_path / "a" / "weights.bin").unlink()
    with pytest.raises(InputError, match=r"weights\.bin, which is not beside it"):
        load(paths[0])


@pytest.mark.parametrize("kind", ["script", "export"])
def test_a_program_from_a_factory_runs_on_any_batch(kind):
    def compiled(seed):
        torch.manual_seed(seed)
        network = nn.Sequential(nn.Conv2d(3, 2, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
        example = torch.zeros(2, 3, 12, 16)
        if kind == "script":
            return network, load(torch.jit.freeze(torch.jit.trace(network, example)), image_size=(12, 16))
        return network, load(torch.export.export(network, (example,)))

    network, loaded = compiled(0)
    torch.testing.assert_close(run(loaded), network(stacked(loaded.prepare)))
    assert stacked(loaded.prepare).shape == (3, 3, 12, 16) and loaded.opaque


@pytest.mark.parametrize("name", ["score", "factory"])
def test_a_function_gets_the_photos_as_they_are(tmp_path, name):
    (tmp_path / "mine.py").write_text(
        "def score(photos):\n"
        "    sizes = [[photo.width / 2, photo.height] for photo in photos]\n"
        "    photos[0].thumbnail((4, 4))\n"
        "    return sizes\n"
        "def factory():\n"
        "    return score\n"
    )
    loaded = load(f"{tmp_path}/mine.py:{name}")
    assert run(loaded).tolist() == [[45, 60], [25, 80], [32, 64]] and PHOTOS[0].size == (90, 60)
    assert loaded.opaque and loaded.detect is None
    assert run(load(f"{tmp_path}/mine.py:{name}", image_size=(10, 20))).tolist() == [[10, 10]] * 3


@pytest.mark.parametrize("option", [{"mean": [0.5]}, {"resize": "pad"}])
def test_a_function_refuses_options_that_cannot_apply(option):
    with pytest.raises(InputError, match="cannot apply"):
        load(lambda photos: np.ones((len(photos), 2)), **option)


class Holder(nn.Module):
    def __init__(self, held):
        super().__init__()
        self.layer, self.held = nn.Conv2d(3, 2, 1), held
        nn.init.ones_(self.layer.weight), nn.init.ones_(self.layer.bias)

    def forward(self, images):
        return nn.functional.relu(self.layer(images)).mean((2, 3))


@pytest.mark.parametrize(
    "make", [lambda: [nn.Linear(2, 2)], lambda: torch.rand(2), lambda: {"w": torch.rand(2).numpy()}]
)
def test_the_hash_covers_weights_outside_the_state_dict(make):
    torch.manual_seed(0)
    first, second = Holder(make()), Holder(make())
    assert weights_key(first) == weights_key(second)
    assert load(first).fingerprint() == load(first).fingerprint() != load(second).fingerprint()
    assert not load(first).opaque


def test_an_ordinary_module_keeps_its_hash_and_a_closure_is_opaque():
    loaded = load(network := Holder(["cat", 2.0]))
    assert loaded.fingerprint() == weights_key(network) and not loaded.opaque
    assert load(Holder(lambda images: images)).opaque
