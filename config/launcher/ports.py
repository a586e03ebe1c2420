"""The web server's port."""

import argparse
import errno
import socket

from config.errors import CommandFailed


def port_number(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number from 1 to 65535")
    return int(text)


def require_free_port(host: str, port: int, *, command: str) -> None:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
                raise CommandFailed(f"{host} is not an address of this machine.") from None
            problem = (
                "is already in use. Stop the program that holds it, or choose"
                if error.errno == errno.EADDRINUSE
                else f"cannot be used ({error.strerror}). Choose"
            )
            other = port + 1 if 1024 <= port < 65535 else 8000
            raise CommandFailed(
                f"Port {port} {problem} another: {command} --port {other}"
            ) from None
