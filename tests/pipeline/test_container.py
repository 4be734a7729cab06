"""The launcher, through the real docker-py, against a socket that answers as Docker's engine does."""

import json
import os
import pty
import signal
import socketserver
import tarfile
import tempfile
import threading
from io import BytesIO
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import loopback
import pytest

pytest.importorskip("docker")


@pytest.fixture
def engine(monkeypatch, tmp_path):
    state = SimpleNamespace(calls=[], status=0, build=[{"stream": "Step 1\n"}], refusal=None, ended=threading.Event())
    state.ended.set()

    class Handler(loopback.Quiet):
        protocol_version = "HTTP/1.1"

        def answer(self):
            call, body = (
                urlsplit(self.path).path.rpartition("/")[2],
                self.rfile.read(int(self.headers.get("Content-Length", 0))),
            )
            state.calls.append(call := "remove" if self.command == "DELETE" else call)
            if call == "build":
                state.context, state.query = tarfile.open(fileobj=BytesIO(body)).getnames(), unquote(self.path)  # noqa: SIM115
                self.stream(json.dumps(line).encode() for line in state.build)
            elif call == "logs":
                self.stream([b"\1\0\0\0\0\0\0\x08working\n"], state.ended)
            elif call == "attach":
                self.send_response(101)
                self.end_headers()
                self.wfile.write(b"you typed " + self.rfile.readline())
                self.close_connection = True
            elif call == "create" and state.refusal:
                self.send(state.refusal[0], {"message": state.refusal[1]})
            else:
                state.created = json.loads(body) if call == "create" else getattr(state, "created", None)
                self.send(
                    200, {"ApiVersion": "1.44", "Id": "box", "Config": {"Tty": False}, "StatusCode": state.status}
                )

        do_GET = do_POST = do_DELETE = answer

        def send(self, status, content):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data := json.dumps(content).encode())))
            self.end_headers()
            self.wfile.write(data)

        def stream(self, chunks, until=None):
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if until is None or (until.wait(30) and "remove" not in state.calls):
                self.wfile.write(b"0\r\n\r\n")

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True

    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, loopback.serving(Server(f"{folder}/socket", Handler)):
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
        for variable in ("HF_HOME", "TORCH_HOME", "DOCKER_CONFIG"):
            monkeypatch.setenv(variable, str(tmp_path / variable))
        yield state
        state.ended.set()


def test_the_build_shows_its_log_takes_a_base_and_is_sent_no_secret(engine, checkout, in_process, monkeypatch):
    from checkouts import ROOT

    (checkout.root / ".dockerignore").write_text((ROOT / ".dockerignore").read_text())
    (checkout.root / ".env").write_text("OPENAI_API_KEY=secret")
    monkeypatch.setenv("VISAUDIT_BASE_IMAGE", "debian")
    monkeypatch.setenv("OPENAI_API_KEY", loopback.KEY)
    assert in_process(checkout, "docker-build") == (0, "Step 1\n", "")
    assert '"debian"' in engine.query and loopback.KEY not in engine.query
    assert "dvc.yaml" in engine.context and not {".env", ".git", ".dvc/config.local"} & set(engine.context)
    engine.build.append({"error": "no space"})
    status, _, error = in_process(checkout, "docker-build")
    assert status == 2 and "did not build (no space)" in error


@pytest.mark.parametrize("gpus", ["GPU 0: a card", "No devices found."])
def test_a_run_is_the_callers_with_caches_keys_and_any_gpu(engine, checkout, in_process, monkeypatch, tmp_path, gpus):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{gpus}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.delenv("VISAUDIT_DEVICE")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, value in {"OPENAI_API_KEY": loopback.KEY, "PRIVATE": "1", "VISAUDIT_DATA": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    engine.status = 7
    assert in_process(checkout, "docker-reproduce", "cpu") == (7, "working\n", "")
    created, host = engine.created, engine.created["HostConfig"]
    assert (created["Cmd"], created["User"]) == (["make", "reproduce"], f"{os.getuid()}:{os.getgid()}")
    assert {f"OPENAI_API_KEY={loopback.KEY}", "PROFILE=cpu"} <= set(created["Env"]) and "PRIVATE=1" not in created[
        "Env"
    ]
    mounts = {mount["Source"]: mount["ReadOnly"] for mount in host["Mounts"]}
    assert (mounts[str(checkout.root)], mounts[str(tmp_path / "HF_HOME")], mounts[str(tmp_path)]) == (
        False,
        False,
        True,
    )
    assert host["ShmSize"] >= 2**32 and bool(host.get("DeviceRequests")) == gpus.startswith("GPU")
    assert engine.calls[-1] == "remove"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_logs_are_live_and_an_interrupt_removes_the_container(engine, checkout, stop):
    engine.ended.clear()
    # A shell's background jobs ignore SIGINT, and their children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = checkout.start("visaudit-pipeline", "make", "docker-reproduce", "demo")
    signal.signal(signal.SIGINT, before)
    assert process.stdout.readline() == "working\n"
    process.send_signal(stop)
    process.communicate()
    assert (process.returncode, engine.calls[-1]) == (130, "remove")


def test_the_shell_joins_the_terminal(engine, checkout, in_process, monkeypatch):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"exit\n")
    with os.fdopen(keyboard), os.fdopen(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert in_process(checkout, "docker-shell") == (0, "you typed exit\n", "")
    assert engine.created["Tty"] and "resize" in engine.calls and engine.calls[-1] == "remove"


def test_what_docker_lacks_is_named(engine, checkout, in_process, monkeypatch, tmp_path):
    engine.refusal = 404, "No such image: visaudit:latest"
    assert "Run 'make docker-build'" in in_process(checkout, "docker-reproduce")[2]
    engine.refusal = 500, "could not select device driver"
    assert "NVIDIA's container toolkit" in in_process(checkout, "docker-reproduce")[2]
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    assert "cannot reach Docker" in in_process(checkout, "docker-reproduce")[2]
