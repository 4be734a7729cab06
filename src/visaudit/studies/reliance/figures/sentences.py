"""A run without findings, in plain words."""

from visaudit.studies.reliance.method.records import RelianceResult


def nothing_sentence(result: RelianceResult, photos: int) -> str:
    where = f" in {photos} photos" if photos else ""
    if result.conclusion is None:
        return f"Nothing was tested{where}: {result.stopped}."
    return f"Nothing found{where}: {'; '.join(result.unconfirmed) or result.stopped}."
