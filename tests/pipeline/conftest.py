import pytest
from checkouts import Checkout, activate


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")


@pytest.fixture
def in_process(monkeypatch, capsys):
    """Runs a make target in this process, which is quicker. Gives its status, output and errors."""
    from visaudit.cli.pipeline import main

    activate(monkeypatch)

    def make(checkout, target, profile="demo"):
        monkeypatch.chdir(checkout.root)
        capsys.readouterr()
        return main(["make", target, profile]), *capsys.readouterr()

    return make
