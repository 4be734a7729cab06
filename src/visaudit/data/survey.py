"""Looks over a set of images before any is used: passes over those of a kind that is not read, and scales deep ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from visaudit.data.depth import PixelRange, shared_range
from visaudit.data.images import ImageError, UnsuitableImageError, image_storage, pixel_extent
from visaudit.data.imageset import ImageSet, Sample
from visaudit.progress import announce, progress_bar

_MOST_MEASURED = 200
_FAINT = 0.1  # An image whose values all lie this near one end of the range shows almost nothing.
_REASONS_SHOWN = 3


def surveyed(images: ImageSet, pixel_range: tuple[float, float] | None = None, pass_over: bool = True) -> ImageSet:
    """Return the set with a range for each deep image, and without the files of a kind that is not read.

    A broken file stays, and is found when it is decoded. A set with nothing left is refused.

    Args:
        images: The set, as it was listed.
        pixel_range: The values to show as black and white, in place of those that `shared_range` would choose.
        pass_over: Whether a file may be left out. Otherwise the first such file is refused.
    """
    rows_by_depth, unsuitable, with_frames = defaultdict[str, list[int]](list), dict[int, ImageError](), 0
    with progress_bar("Reading headers", len(images), "images") as bar:
        for row, sample in enumerate(images.samples):
            try:
                storage = image_storage(sample.source, sample.name)
            except UnsuitableImageError as error:
                unsuitable[row] = error
            except ImageError:
                pass
            else:
                rows_by_depth[storage.depth].append(row)
                with_frames += storage.several_frames
            bar.update()
    if unsuitable and not (pass_over and rows_by_depth):
        raise next(iter(unsuitable.values()))

    samples, sentences = list(images.samples), []
    for depth in sorted(filter(None, rows_by_depth)):
        deep = [samples[row] for row in rows_by_depth[depth]]
        extents = _extents(deep)
        chosen = PixelRange(*map(float, pixel_range)) if pixel_range else shared_range(list(extents.values()))
        for row in rows_by_depth[depth]:
            samples[row] = replace(samples[row], pixel_range=chosen)
        sentences += [_scaling(depth, len(deep), chosen), *_faint(extents, chosen)]
    if sentences:
        sentences.append("The range is the one given." if pixel_range else "Set another range with --pixel-range.")
    elif pixel_range:
        sentences.append("The pixel range was not used, since no image has more than eight bits.")
    if with_frames:
        sentences.append(f"Files with several frames give their first, or in DICOM their middle one: {with_frames:,}.")

    kept = tuple(sample for row, sample in enumerate(samples) if row not in unsuitable)
    emptied = _classes(samples) - _classes(kept)
    return replace(
        images,
        samples=kept,
        class_names=tuple(name for name in images.class_names if name not in emptied),
        passed_over={**images.passed_over, **{samples[row].name: error.cause for row, error in unsuitable.items()}},
        pixel_scaling=" ".join(sentences),
    )


def announced(images: ImageSet) -> ImageSet:
    """Tell the user how a set's images were scaled and how many files were passed over, and return the set."""
    if images.pixel_scaling:
        announce(images.pixel_scaling)
    if images.passed_over:
        example = {reason: name for name, reason in reversed(list(images.passed_over.items()))}
        commonest = Counter(images.passed_over.values()).most_common(_REASONS_SHOWN)
        listed = "; ".join(f"{count:,} like {example[reason]} ({reason})" for reason, count in commonest)
        announce(f"Files passed over: {len(images.passed_over):,}, of which {listed}.")
    return images


def _extents(samples: Sequence[Sample]) -> dict[str, PixelRange | None]:
    """Measure the images, or an even spread of them if they are many, whatever order they are listed in."""
    ordered, count = sorted(samples, key=lambda sample: sample.name), min(len(samples), _MOST_MEASURED)
    extents = {}
    with progress_bar("Measuring pixels", count, "images") as bar:
        for sample in (ordered[step * len(ordered) // count] for step in range(count)):
            with suppress(ImageError):
                extents[sample.name] = pixel_extent(sample.content(), sample.name)
            bar.update()
    return extents


def _scaling(depth: str, count: int, chosen: PixelRange) -> str:
    low, high = ("white", "black") if depth.startswith("inverted") else ("black", "white")
    subject = f"The one {depth} image was scaled" if count == 1 else f"All {depth} images ({count:,}) were scaled alike"
    return f"{subject} to eight bits, with {chosen.low:.7g} as {low} and {chosen.high:.7g} as {high}."


def _faint(extents: dict[str, PixelRange | None], chosen: PixelRange) -> list[str]:
    margin = _FAINT * (chosen.high - chosen.low)
    faint = [
        name
        for name, extent in extents.items()
        if not extent or extent.high < chosen.low + margin or extent.low > chosen.high - margin
    ]
    if not faint:
        return []
    return [
        f"Of {len(extents):,} measured, {len(faint):,} came out nearly all black or white, such as {faint[0]}. "
        "Check that they are on the same scale."
    ]


def _classes(samples: Iterable[Sample]) -> set[str | None]:
    return {name for sample in samples for name in (sample.label, *(sample.labels or ()))}
