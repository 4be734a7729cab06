"""Joins this terminal to a container's."""

import os
import select
import shutil
import signal
import socket
import sys
import termios
import tty
from collections.abc import Callable

_CHUNK = 1 << 16


def connect_terminal(remote: socket.socket, resize: Callable[[int, int], object]) -> None:
    """Returns when the other side closes. Every key is passed on as it is, Ctrl-C too."""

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
