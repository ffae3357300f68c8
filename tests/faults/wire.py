"""A loopback relay in front of a server, whose connections a test can cut or hold still."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Wire:
    def __init__(self, url):
        self._server_url = urlsplit(url)
        self._writers = set()
        self._flowing = asyncio.Event()
        self._flowing.set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._listener = self._loop.run_until_complete(
            asyncio.start_server(self._relay, "127.0.0.1", 0)
        )
        port = self._listener.sockets[0].getsockname()[1]
        self.url = self._server_url.geturl().replace(f":{self._server_url.port}/", f":{port}/")
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        async def close():
            self._listener.close()
            relays = asyncio.all_tasks() - {asyncio.current_task()}
            for relay in relays:
                relay.cancel()
            await asyncio.gather(*relays, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        self._loop.call_soon_threadsafe(lambda: [w.transport.abort() for w in self._writers])

    def hold(self):
        self._loop.call_soon_threadsafe(self._flowing.clear)

    async def _relay(self, from_client, to_client):
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(
                "127.0.0.1", self._server_url.port
            )
            await asyncio.gather(
                self._copy(from_client, to_server), self._copy(from_server, to_client)
            )
        to_client.transport.abort()

    async def _copy(self, reader, writer):
        self._writers.add(writer)
        try:
            while chunk := await reader.read(1 << 16):
                await self._flowing.wait()
                writer.write(chunk)
                await writer.drain()
        finally:
            self._writers.discard(writer)
            writer.transport.abort()
