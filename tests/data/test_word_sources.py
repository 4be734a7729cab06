import json

import pytest
from samples import write_images

from visaudit.data.class_names import imagenet_aliases, match_classes
from visaudit.data.datasets.rival10 import load_rival10
from visaudit.data.words.sources import candidate_words
from visaudit.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        "snow\nred car\nCafé\n",
        "Word\r\nsnow\r\n\r\n red  car \r\nSnow\r\nCafé",
        '# mine\nsnow, "red car"; Café',
        'My list\n\nWord;Remarks\nsnow;checked\n"red\ncar";\nCafé;new',
        ",word\n0,snow\n1,red car\n2,Café\n",
    ],
)
def test_word_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "words").write_bytes(text.encode("utf-16"))
    assert candidate_words(words=tmp_path / "words") == ["snow", "red car", "Café"]


@pytest.mark.parametrize("form", ["database", "core"])
def test_caption_words_are_wordnets_nouns_and_adjectives_by_frequency(tmp_path, form):
    (tmp_path / "index.noun").write_text("  1 licence\nare n 1\ndog n 1\npuppy n 1\nbench n 1\n")
    (tmp_path / "index.adj").write_text("red a 1\n")
    entries = [("n", "dog"), ("n", "puppy"), ("n", "bench"), ("a", "red"), ("v", "sit")]
    (tmp_path / "core").write_text("".join(f"{kind} [{word}%1] [{word}] gloss\n" for kind, word in entries))
    captions = ["Dogs are on red benches.", "A dog and puppies sit.", "a red dog"]
    content = {
        "images": [{"id": 1, "file_name": "a"}],
        "annotations": [{"image_id": 1, "caption": c} for c in captions],
    }
    (tmp_path / "captions.json").write_text(json.dumps(content))
    (tmp_path / "captions.txt").write_text("\n".join(captions))
    for name in ("captions.json", "captions.txt"):
        words = candidate_words(captions=tmp_path / name, wordnet=tmp_path if form == "database" else tmp_path / "core")
        assert words == ["dog", "red", "bench", "puppy"]
    with pytest.raises(InputError, match="apt install wordnet-base"):
        candidate_words(captions=tmp_path / "captions.txt", wordnet=tmp_path / "absent")


def test_classes_match_by_name_or_wordnet_id_and_never_when_ambiguous():
    matched = match_classes(["n03028079", "chain_saw", "French Horn", "crane", "mine"], imagenet_aliases())
    assert matched == {"n03028079": 497, "chain_saw": 491, "French Horn": 566}


def test_rival10_loads_with_its_own_class_order(tmp_path):
    write_images(tmp_path, ["train/ordinary/n1_n1_5.JPEG", "test/ordinary/n2_n2_6.JPEG"])
    (tmp_path / "meta").mkdir()
    for name, content in {
        "train_test_split_by_url": {"train": ["/any/n1/n1_5.JPEG"], "test": ["/any/n2/n2_6.JPEG"]},
        "wnid_to_class": {"n1": "zebra", "n2": "moving van"},
        "label_mappings": {"zebra": ["equine", 1], "sorrel": ["equine", 1], "moving van": ["truck", 0]},
    }.items():
        (tmp_path / "meta" / f"{name}.json").write_text(json.dumps(content))
    images = load_rival10(tmp_path)
    assert (images.class_names, images.labels().tolist()) == (("truck", "equine"), [1, 0])
    assert [(sample.train, sample.open().size) for sample in images.samples] == [(True, (40, 32)), (False, (40, 32))]
