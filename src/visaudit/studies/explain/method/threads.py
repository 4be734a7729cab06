"""Shares images among the cores, within limits on time and on the number of explanations."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from visaudit.errors import InputError
from visaudit.progress import progress_bar
from visaudit.studies.explain.method.explanations import Found

MAX_EXPLANATIONS = 30_000_000
_IMAGES_TO_PROJECT_FROM = 8


def for_each_image(
    images: Sequence[int], work: Callable[[int], list[Found]], deadline: float | None, description: str
) -> dict[int, list[Found]]:
    """The results, in order, for the images that were started before the deadline."""

    def in_time(image: int) -> list[Found] | None:
        return work(image) if deadline is None or time.perf_counter() < deadline else None

    results: dict[int, list[Found]] = {}
    total = 0
    threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())
    try:
        with progress_bar(description, len(images), "images") as bar:
            for image, result in zip(images, threads.map(in_time, images), strict=True):
                if result is not None:
                    results[image] = result
                    total += sum(len(found.sets.sizes) for found in result)
                    expected = total * len(images) // max(len(results), min(_IMAGES_TO_PROJECT_FROM, len(images)))
                    # With a time limit the search may well stop first, so only what it has found counts.
                    if (expected if deadline is None else total) > MAX_EXPLANATIONS:
                        raise InputError(
                            f"this search would find about {expected:,} explanations, and the limit set by memory is "
                            f"{MAX_EXPLANATIONS:,}. Lower the depth, or use fewer images or concepts"
                        )
                bar.update()
    finally:
        threads.shutdown(cancel_futures=True)
    return results
