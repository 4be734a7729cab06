"""The results, files and JSON fields of the release are still produced. More of them may be."""

import pytest
from released import runs
from released.surface import snapshot

pytestmark = pytest.mark.usefixtures("unpacked")

SLOW = {runs.audit_with_probes, runs.audit_explanations, runs.audit_concepts}  # They draw many figures.


@pytest.mark.parametrize("work", [pytest.param(work, marks=[pytest.mark.slow] * (work in SLOW)) for work in runs.FRESH])
def test_a_run_gives_all_that_it_gave(work):
    assert runs.losses(snapshot(work.__name__), work()) == []


@pytest.mark.parametrize(("flag", "status"), [pytest.param("", 0, marks=pytest.mark.slow), ("--fail-on-finding", 3)])
def test_a_finding_gives_status_3_only_on_request(flag, status):
    model = f"--model {runs.MODEL} --classes classes.txt --encoder {runs.ENCODER}"
    runs.run(f"audit {model} --images photos --class bus {flag}", status=status)
    assert runs.read("out/report.json")["findings"]
    assert runs.files().keys() >= snapshot("audit")["files"].keys()
