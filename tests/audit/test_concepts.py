"""The report's section on concept explanations."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import visaudit


@pytest.fixture
def label_photos(draw_photos, nasty):
    """Labels for three of the bands, each wrong in three photos of ten. One photo is broken."""
    draw_photos(count=100)
    files, rng = sorted(Path("photos").rglob("*.png")), np.random.default_rng(0)
    bands = np.array([np.array(Image.open(file))[::4, 0, 0] > 128 for file in files])
    table = pd.DataFrame(bands[:, :3] ^ (rng.random((200, 3)) < 0.3), columns=["stripes", nasty, "snow"])
    table.assign(file=files, unicorn=False).to_csv("concepts.csv", index=False)
    files[0].write_bytes(b"")
    return files[0]


@pytest.mark.slow
def test_concept_labels_add_a_section_that_flags_lists_and_keeps_names_as_text(label_photos, nasty):
    result = visaudit.audit(
        "mine.py:shortcut", "photos", classes=["zebra", "apple"], probes="concepts.csv", swaps=False
    )
    result.save("out")
    concepts, page = result.data["concepts"], Path("out/report.html").read_text()
    assert {doubt["subject"] for doubt in concepts["doubts"]} == {"zebra", "apple"}
    assert set(result.findings["study"]) == {"reliance"}
    assert str(label_photos) in result.tables["skipped_files"]["file"].tolist()
    section = page.partition('<section id="concepts">')[2].partition("</section>")[0]
    assert section.count('<img class="figure"') == 5 and "unicorn" in section and "<img src=x" not in page
    assert all(text in html.unescape(section) for text in [nasty[:30], *concepts["verdict"]])


def test_faulty_concept_labels_are_refused_before_the_passes(draw_photos, band_encoder):
    draw_photos(count=1)
    Path("concepts.csv").write_text("file,snow\nphotos/zebra/0.png,maybe\n")
    with pytest.raises(visaudit.InputError, match="line 2: 'snow' is maybe"):
        visaudit.audit("mine.py:shortcut", "photos", probes="concepts.csv")
    assert band_encoder.embedded == 0
