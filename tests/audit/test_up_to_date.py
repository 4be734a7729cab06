"""The same command on the same files reuses its report, and any change to what decides the report audits again."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from visaudit.audit import run
from visaudit.cli.main import main

COMMAND = (
    "audit --model timm:test_resnet --weights model.safetensors --classes classes.txt --image-size 32 "
    "--images photos --out report --fail-on-inconclusive --no-swaps"
).split()
REUSED = "Nothing has changed"


def train(seed):
    torch.manual_seed(seed)
    save_file(timm.create_model("test_resnet", num_classes=2).state_dict(), "model.safetensors")


@pytest.fixture
def audits_again(draw_photos, monkeypatch, capsys):
    """Audits once, and gives a function that tells whether a command would start another audit."""
    draw_photos(count=3)
    train(0)
    status = main(COMMAND)

    def stop(*_):
        raise KeyboardInterrupt

    def would_audit(*options):
        with monkeypatch.context() as patch:
            patch.setattr(run, "run", stop)
            return main([*COMMAND, *options]) == 130

    would_audit.first = status, capsys.readouterr().out
    return would_audit


def test_a_repeat_gives_the_same_summary_and_status_without_importing_torch(audits_again):
    script = "import sys; from visaudit.cli.main import main; s = main(); assert 'torch' not in sys.modules; exit(s)"
    again = subprocess.run([sys.executable, "-c", script, *COMMAND], capture_output=True, text=True, check=False)
    assert (again.returncode, again.stdout) == audits_again.first
    assert again.returncode == 4 and REUSED in again.stderr


def retouch():
    """The photo keeps its size and its date."""
    photo = Path("photos/apple/1.png")
    before = photo.stat()
    photo.write_bytes(photo.read_bytes()[:-1] + b"\0")
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.slow
def test_any_change_is_audited(audits_again, monkeypatch):
    for options in ("--level", "0.05"), ("--seed", "1"), ("--out", "other"), ("--fail-on-finding",):
        assert audits_again(*options), options
    changes = {
        "weights": lambda: train(1),
        "classes": lambda: Path("classes.txt").write_text("apple\nzebra\n"),
        "new photo": lambda: Image.new("RGB", (24, 24)).save("photos/apple/new.png"),
        "moved photo": lambda: Path("photos/apple/new.png").rename("photos/zebra/new.png"),
        "lost page": Path("report/report.html").unlink,
        "edited report": lambda: Path("report/report.json").write_text("{}"),
        "device": lambda: monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1"),
        "retouched photo": retouch,
    }
    for name, change in changes.items():
        assert not audits_again(), name
        change()
        assert audits_again(), name
        main(COMMAND)


def test_linked_masks_and_piped_lists_are_not_taken_for_unchanged(audits_again):
    for folder in "elsewhere", "masks":
        Path(folder).mkdir()
    Path("masks/apple").symlink_to("../elsewhere")
    Image.new("L", (24, 24)).save("elsewhere/1.png")
    main([*COMMAND, "--masks", "masks"])
    assert not audits_again("--masks", "masks")
    Image.new("L", (24, 24), 255).save("elsewhere/1.png")
    assert audits_again("--masks", "masks")

    os.mkfifo("words")
    threading.Thread(target=Path("words").write_text, args=["snow\n"], daemon=True).start()
    assert main([*COMMAND, "--words", "words"]) == 4
    threading.Thread(target=Path("words").write_text, args=["grass\n"], daemon=True).start()
    assert audits_again("--words", "words")


def test_a_users_code_is_always_run(draw_photos, capsys):
    draw_photos(count=3)
    command = "audit --model mine.py:shortcut --classes classes.txt --images photos --out report --no-swaps".split()
    assert main(command) == main(command) == 0
    assert REUSED not in capsys.readouterr().err


def test_a_report_that_lacked_a_download_is_made_again(draw_photos, with_views, capsys):
    draw_photos(count=12)
    train(0)
    main(COMMAND)
    assert any("DINOv2" in note for note in json.loads(Path("report/report.json").read_text())["left_out"])
    main(COMMAND)
    assert REUSED not in capsys.readouterr().err
