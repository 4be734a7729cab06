"""Builds the image and runs the checkout in it, through docker-py."""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

from visaudit.errors import InputError, first_line, missing_extra
from visaudit.pipeline.run import Run
from visaudit.pipeline.sources import Sources
from visaudit.store.cache import default_cache_folder

IMAGE = "visaudit"
_CHECKOUT, _CACHES = "/visaudit", "/home/visaudit/.cache"
_SHARED_MEMORY = "8g"  # Data loaders pass batches through it, and Docker's default 64 MB would stop them.
_CHUNK = 1 << 16
_PASSED_ON = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "HF_TOKEN", "HF_HUB_OFFLINE"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "VISAUDIT_DEVICE", "VISAUDIT_MIRROR", "TERM"),
    "VISAUDIT_JOBS",
)


def build(run: Run) -> None:
    """Build the image, and show the log as it comes."""
    base = os.environ.get("VISAUDIT_BASE_IMAGE")
    options = {"dockerfile": "docker/Dockerfile", "tag": IMAGE, "buildargs": {"BASE_IMAGE": base} if base else {}}
    with _engine() as client:
        # The high-level call shows nothing until it has finished, and this one reports failure only in its stream.
        for chunk in client.api.build(str(run.root), decode=True, rm=True, forcerm=True, **options):
            if "error" in chunk:
                raise InputError(f"the image did not build ({chunk['error'].strip()}). See the log above")
            print(chunk.get("stream", ""), end="", flush=True)


def reproduce(run: Run) -> int:
    """Run `make reproduce` in a container, and return its exit status."""
    with _container(run, ["make", "reproduce"]) as container:
        container.start()
        for chunk in container.logs(stream=True, follow=True):
            sys.stdout.buffer.write(chunk)
            sys.stdout.flush()
        return container.wait()["StatusCode"]


def shell(run: Run) -> int:
    """Open a shell in a container, and return its exit status."""
    if not sys.stdin.isatty():
        raise InputError("docker-shell needs a terminal. In a script, use 'make docker-reproduce'")
    with _container(run, ["bash"], tty=True, stdin_open=True) as container:
        stream = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        container.start()
        _connect_terminal(getattr(stream, "_sock", stream), container.resize)
        return container.wait()["StatusCode"]


@contextmanager
def _container(run: Run, command: Sequence[str], **options: bool) -> Iterator[Any]:
    """Yield a container that is removed however the block ends. It mounts the checkout, so results land here."""
    with _engine() as client:
        from docker.errors import APIError
        from docker.types import DeviceRequest, Mount

        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {"PROFILE": run.profile}
        mounts = [Mount(_CHECKOUT, str(run.root), "bind")]
        for name, folder in _caches().items():
            folder.mkdir(parents=True, exist_ok=True)  # Or Docker would make it, as root.
            mounts.append(Mount(f"{_CACHES}/{name}", str(folder), "bind"))
        if (data := Sources.choose(run).folder) != run.root / "data":
            if not data.is_dir():
                raise InputError(f"there is no folder {data}. Name the datasets' folder with DATA=")
            mounts.append(Mount(str(data), str(data), "bind", read_only=True))
            environment["VISAUDIT_DATA"] = str(data)
        # In a rootless engine, the container's root is the caller.
        rootless = "name=rootless" in (client.info().get("SecurityOptions") or ())
        container = client.containers.create(
            IMAGE,
            list(command),
            user="0:0" if rootless else f"{os.getuid()}:{os.getgid()}",
            environment=environment,
            mounts=mounts,
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] if _has_gpus() else [],
            shm_size=_SHARED_MEMORY,
            init=True,
            **options,
        )
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            yield container
        finally:
            signal.signal(signal.SIGTERM, before)
            with suppress(APIError):
                container.remove(force=True)


def _caches() -> dict[str, Path]:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folders = {
        "huggingface": os.environ.get("HF_HOME") or home / "huggingface",
        "torch": os.environ.get("TORCH_HOME") or home / "torch",
        "visaudit": default_cache_folder(),
    }
    return {name: Path(folder).expanduser().resolve() for name, folder in folders.items()}


def _has_gpus() -> bool:
    if os.environ.get("VISAUDIT_DEVICE") == "cpu" or not shutil.which("nvidia-smi"):
        return False
    return b"GPU" in subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, check=False).stdout[:3]


@contextmanager
def _engine() -> Iterator[Any]:
    try:
        import docker
    except ImportError as error:
        raise missing_extra("the docker targets", "docker", "docker") from error
    try:
        yield docker.from_env()
    except docker.errors.ImageNotFound as error:
        raise InputError(f"there is no image '{IMAGE}'. Run 'make docker-build'") from error
    except docker.errors.APIError as error:
        needs_toolkit = "device driver" in str(error.explanation)
        advice = "Install NVIDIA's container toolkit, or set VISAUDIT_DEVICE=cpu" if needs_toolkit else "See its log"
        raise InputError(f"Docker refused ({error.explanation}). {advice}") from error
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise InputError(f"cannot reach Docker ({first_line(error)}). Start it, or set DOCKER_HOST") from error


def _connect_terminal(remote: socket.socket, resize: Callable[[int, int], object]) -> None:
    """Join this terminal to a container's until that one closes. Every key is passed on as it is, Ctrl-C too."""

    def match_size(*_: object) -> None:
        size = shutil.get_terminal_size()
        resize(size.lines, size.columns)

    keyboard = sys.stdin.fileno()
    mode, handler = termios.tcgetattr(keyboard), signal.signal(signal.SIGWINCH, match_size)
    try:
        tty.setraw(keyboard, termios.TCSANOW)
        match_size()
        while True:
            for ready in select.select([keyboard, remote.fileno()], [], [])[0]:
                if not (data := os.read(keyboard, _CHUNK) if ready == keyboard else remote.recv(_CHUNK)):
                    return
                if ready == keyboard:
                    remote.sendall(data)
                else:
                    sys.stdout.buffer.write(data)
                    sys.stdout.flush()
    finally:
        termios.tcsetattr(keyboard, termios.TCSADRAIN, mode)
        signal.signal(signal.SIGWINCH, handler)
