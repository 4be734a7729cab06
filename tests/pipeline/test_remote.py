"""`make push` and `make pull` under real DVC, with stages that only write two files."""

import hashlib
import shutil

import fsspec
import pytest
from checkouts import Checkout

TOY = """
stages:
  work:
    foreach: ${profiles}
    do:
      cmd: mkdir -p results/${key}/work && cd results/${key}/work && echo ${key} > name && echo 42 > answer
      deps: [subsets]
      outs: ["results/${key}/work"]
  figures:
    foreach: ${profiles}
    do:
      cmd: "false"
      deps: ["results/${key}/work"]
      outs: ["figures/${key}/README.md"]
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("toy"))
    (checkout.root / "dvc.yaml").write_text(TOY)
    assert checkout.run("dvc", "repro", "work@demo", "work@cpu").returncode == 0
    return checkout


@pytest.fixture
def origin(finished, tmp_path):
    return Checkout(tmp_path / "origin", finished.root, ["dvc.lock", "results", ".dvc/cache"])


@pytest.fixture(params=["folder", "s3"])
def remote(request, tmp_path, monkeypatch):
    """Its settings for DVC, and its files."""
    if request.param == "folder":
        (tmp_path / "store").mkdir()
        yield [tmp_path / "store"], fsspec.get_mapper(str(tmp_path / "store"))
        return
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "dummy")
    for name in ("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(f"AWS_{name}", str(tmp_path / "none"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = fsspec.get_mapper("s3://bucket/store", endpoint_url=url, use_listings_cache=False)
    files.fs.mkdir("bucket")
    yield ["s3://bucket/store", f"endpointurl = {url}"], files
    files.fs.rm("bucket", recursive=True)
    server.stop()


def stored(text):
    md5 = hashlib.md5(text).hexdigest()
    return f"files/md5/{md5[:2]}/{md5[2:]}"


@pytest.mark.slow
def test_one_profile_arrives_whole_or_the_pull_says_what_is_wrong(origin, remote, in_process, tmp_path):
    (settings, files), clone = remote, origin.clone(tmp_path / "clone")
    origin.add_remote(*settings)
    clone.add_remote(*settings)

    def refusal():
        status, _, error = in_process(clone, "pull")
        assert status == 2 and not (clone.root / "results/demo/work/answer").exists()
        return error

    assert "lacks results/demo/work" in refusal()
    assert in_process(origin, "push")[0] == 0
    assert stored(b"demo\n") in files and stored(b"cpu\n") not in files

    del files[stored(b"42\n")]
    assert "lacks results/demo/work/answer" in refusal()
    files[stored(b"42\n")] = b"43\n"
    assert "corrupt copy of results/demo/work/answer" in refusal()

    del files[stored(b"42\n")]
    assert in_process(origin, "push")[0] == in_process(clone, "pull")[0] == 0
    assert (clone.root / "results/demo/work/answer").read_text() == "42\n"


@pytest.mark.slow
def test_no_remote_or_no_run_is_an_error(origin, in_process, tmp_path):
    for target in ("push", "pull"):
        status, _, error = in_process(origin, target)
        assert status == 2 and "this project hosts none" in error
    origin.add_remote(tmp_path / "store")
    for target in ("push", "pull"):
        assert "no finished run of work@paper" in in_process(origin, target, "paper")[2]


def test_a_corrupt_cache_entry_is_mended_from_the_checkout_and_never_pushed(origin, in_process, tmp_path):
    origin.add_remote(tmp_path / "store")
    (entry := origin.root / ".dvc/cache" / stored(b"42\n")).chmod(0o644)
    entry.write_text("43\n")
    assert in_process(origin, "push")[0] == 0 and (tmp_path / "store" / stored(b"42\n")).read_text() == "42\n"
    entry.unlink()
    shutil.rmtree(origin.root / "results")
    assert "no whole copy of results/demo/work/answer" in in_process(origin, "push")[2]
