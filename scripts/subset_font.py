"""Remakes the watermark's font from Noto Serif CJK ExtraLight, keeping only the glyphs that are drawn."""

import argparse
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTCollection, TTFont

from visaudit.edits.watermark import overlay

_SOURCE = Path("/usr/share/fonts/opentype/noto/NotoSerifCJK-ExtraLight.ttc")  # From Debian's fonts-noto-cjk-extra.
_FACE = "NotoSerifCJKsc-ExtraLight"
# A subset is a modified version, which under the Open Font License may not carry a reserved name.
_FAMILY, _POSTSCRIPT_NAME = "Visaudit Watermark", "VisauditWatermark"
_NAMES = {1: _FAMILY, 2: "Regular", 3: _POSTSCRIPT_NAME, 4: _FAMILY, 6: _POSTSCRIPT_NAME}
_COPYRIGHT_VERSION_AND_LICENCE = [0, 5, 13, 14]


def main(source: Path) -> None:
    """Write the subset beside the module that draws with it."""
    place = [face["name"].getDebugName(6) for face in TTCollection(source, lazy=True).fonts].index(_FACE)
    font = TTFont(source, fontNumber=place, recalcTimestamp=False)
    subsetter = subset.Subsetter(subset.Options(layout_features=[], name_IDs=_COPYRIGHT_VERSION_AND_LICENCE))
    subsetter.populate(text=overlay.WATERMARK + overlay.LATIN_TEXT)
    subsetter.subset(font)
    _rename(font)
    font.save(Path(overlay.__file__).with_name(overlay.FONT_FILE))


def _rename(font: TTFont) -> None:
    for number, name in _NAMES.items():
        font["name"].setName(name, number, platformID=3, platEncID=1, langID=0x409)
    outlines = font["CFF "].cff  # This table has names of its own.
    outlines.fontNames = [_POSTSCRIPT_NAME]
    outlines[0].FullName = outlines[0].FamilyName = _FAMILY
    for part in outlines[0].FDArray:
        part.FontName = f"{_POSTSCRIPT_NAME}-{part.FontName.rpartition('-')[2]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=_SOURCE, help="the collection (default: %(default)s)")
    main(parser.parse_args().source)
