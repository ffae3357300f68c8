"""`make stack`: the six services with RabbitMQ, PostgreSQL and Prometheus, as local processes."""

import argparse
import fcntl
import os
import signal
import socket
import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from deploy.stack.prometheus import Prometheus
from deploy.stack.servers import PostgreSQL, RabbitMQ, Server, free_port

_WORKERS = ("runner", "grader", "judge", "aggregator", "gate")
_COULD_NOT = 4


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m deploy.stack", description=__doc__)
    parser.add_argument("--folder", type=Path, default=".stack", help="for data and logs")
    parser.add_argument("--port", type=int, default=8700, help="the API's")
    options = parser.parse_args()

    # A signal is only noted. An exception could come between starting a process and knowing of it.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with ExitStack() as running:
            _run(running, options.folder.resolve(), options.port, signals)
    except (RuntimeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return _COULD_NOT
    print("Stopped.", file=sys.stderr)
    return 0


def _run(running: ExitStack, folder: Path, api_port: int, signals: list[int]) -> None:
    _reserve(running, folder, api_port)
    for log in folder.glob("*.log"):
        log.replace(log.with_suffix(".previous"))
    print(f"Starting. Data and logs are in {folder}.", file=sys.stderr)
    ports = {"api": api_port} | {name: free_port() for name in _WORKERS}
    database = PostgreSQL(_installed(PostgreSQL.program(), "postgresql"), folder)
    broker = RabbitMQ(_installed(RabbitMQ.program(), "rabbitmq-server"), folder)
    prometheus = Prometheus(_installed(Prometheus.program(), "prometheus"), folder, ports.items())
    servers = [database, broker, prometheus]
    _start(running, servers)
    if signals:
        return

    exports = {
        "CALIBRANT_DATABASE_URL": database.url,
        "CALIBRANT_AMQP_URL": broker.url,
        "CALIBRANT_PROMETHEUS_URL": prometheus.url,
    }
    services = [_service(name, port, folder, exports) for name, port in ports.items()]
    _start(running, services)
    print(f"# API         http://127.0.0.1:{api_port}\n# Prometheus  {prometheus.url}")
    print("# With these, `calibrant run` uses the stack. Ctrl-C stops it.")
    print(*(f"export {name}={url}" for name, url in exports.items()), sep="\n", flush=True)
    while not signals:
        for server in (*servers, *services):
            if server.process.poll() is not None:
                raise RuntimeError(f"{server.log.stem} has ended. See {server.log}.")
        time.sleep(0.2)


def _reserve(running: ExitStack, folder: Path, api_port: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = running.enter_context((folder / "lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RuntimeError(f"A stack is already running in {folder}.") from None
    try:
        socket.create_server(("127.0.0.1", api_port)).close()
    except (OSError, OverflowError):
        raise RuntimeError(f"Cannot listen on port {api_port}. Give another --port.") from None


def _installed(program: Path | None, package: str) -> Path:
    if program is None:
        raise RuntimeError(f"The stack needs {package}. On Debian: `apt install {package}`.")
    return program


def _service(name: str, port: int, folder: Path, exports: Mapping[str, str]) -> Server:
    command = [Path(sys.executable).with_name("calibrant"), "serve", name, "--port", port]
    return Server(command, port, folder / f"{name}.log", env={**os.environ, **exports})


def _start(running: ExitStack, servers: Iterable[Server]) -> None:
    """Start them side by side. If one fails, the others are still known and so get stopped."""
    with ThreadPoolExecutor() as pool:
        starts = [pool.submit(running.enter_context, server) for server in servers]
    for start in starts:
        start.result()


if __name__ == "__main__":
    sys.exit(main())
