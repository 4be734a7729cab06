"""The datasets that a profile starts from."""

import re

import pytest
from samples import find_records, write_images

from visaudit.pipeline.scenes import scenes_are_pinned
from visaudit.pipeline.study import studies


@pytest.mark.slow
def test_bad_data_gives_one_message_and_leaves_no_output(checkout, tmp_path):
    def only_eurosat(profiles):
        for study in studies().keys() - {"find"}:
            datasets = profiles["cpu"][study]["datasets"]
            datasets.update({name: {"format": "folders", "path": "eurosat"} for name in datasets})

    def message():
        result = checkout.make("explain", "cpu", VISAUDIT_DATA=tmp_path / "my data")
        assert result.returncode == 2
        assert not [path for path in checkout.root.glob("results/**/*") if path.is_file()]
        (line,) = result.stderr.splitlines()
        return line

    find_records(tmp_path / "my data/find")
    checkout.edit_params(only_eurosat)
    assert re.search(r"needs .*my data/eurosat, which is missing.*DATA=", message())
    write_images(tmp_path / "my data/eurosat", ["Forest/1.png", "River/1.png"])
    (tmp_path / "my data/eurosat/River/2.png").write_text("broken")
    assert re.search(r"cannot read the image .*River/2\.png.*Replace or remove it", message())


def test_the_pin_is_dvcs_own_hash(checkout):
    write_images(checkout.root / "data/scenes", ["a/1.png", "a-b/1.png", "a/10.png", "b.png"])
    assert checkout.run("dvc", "commit", "--force", "data.dvc").returncode == 0
    assert scenes_are_pinned(checkout.root)
    (checkout.root / "data/scenes/b.png").write_text("another")
    assert not scenes_are_pinned(checkout.root)
