"""A TCP proxy on the loopback interface, which drops connections or goes silent as a test tells it."""

import asyncio
import threading
from concurrent.futures import Future


class _End(asyncio.Protocol):
    """One side of a proxied connection."""

    def __init__(self, proxy, other=None):
        self.proxy, self.other = proxy, other
        self.is_client = other is None
        self.is_silent = self.is_client and proxy.is_silent
        self.is_doomed = False

    def connection_made(self, transport):
        self.transport = transport
        self.proxy.ends.add(self)
        if not self.is_client:
            self.other.other = self
            self.other.transport.resume_reading()
        elif not self.is_silent:
            transport.pause_reading()
            self._joining = asyncio.create_task(self._join())

    async def _join(self):
        try:
            loop = asyncio.get_running_loop()
            await loop.create_connection(lambda: _End(self.proxy, self), "127.0.0.1", self.proxy.target)
        except OSError:
            self.transport.abort()

    def data_received(self, data):
        trap = self.proxy.trap
        if self.is_client and trap and trap[0] in data:
            self.proxy.trap = None
            trap[1](self)
        if self.is_doomed:
            self.transport.abort()
        elif not self.is_silent:
            self.other.transport.write(data)

    def connection_lost(self, _):
        self.proxy.ends.discard(self)
        if self.other and not self.is_silent:
            self.other.transport.close()


def drop_request(client):
    client.is_doomed = True


def drop_answer(client):
    client.other.is_doomed = True


def swallow_answer(client):
    client.other.is_silent = True


def go_silent(client):
    client.proxy.is_silent = True
    for end in client.proxy.ends:
        end.is_silent = True


class Proxy:
    """Set `trap` to some bytes and one of the functions above, to have it strike once when a client sends them."""

    def __init__(self, target):
        self.target, self.ends, self.is_silent, self.trap = target, set(), False, None

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(started)), daemon=True)
        self._thread.start()
        self.port = started.result()
        return self

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        async with await self._loop.create_server(lambda: _End(self), "127.0.0.1", 0) as listener:
            started.set_result(listener.sockets[0].getsockname()[1])
            await self._stop.wait()
            # asyncio leaks the socket of a connection that it has accepted and not yet set up when the listener closes.
            # So stop accepting first, and let such connections reach `ends`.
            self._loop.remove_reader(listener.sockets[0])
            while connecting := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(connecting)
            for end in self.ends:
                end.transport.abort()

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _for_each(self, act):
        async def run():
            for end in list(self.ends):
                act(end)

        asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def before(self, url):
        return url.replace(f":{self.target}/", f":{self.port}/")

    @property
    def clients(self):
        """How many connections to the proxy are open."""
        return sum(end.is_client for end in list(self.ends))

    def drop(self):
        self._for_each(lambda end: end.transport.abort())

    def forget(self):
        """As a firewall that has restarted: open connections are reset, but only when they are next used."""
        self._for_each(lambda end: setattr(end, "is_doomed", True))

    def silence(self):
        """Nothing passes and nothing is closed, and new connections get no answer."""
        self.is_silent = True
        self._for_each(lambda end: setattr(end, "is_silent", True))

    def recover(self):
        """As after a failover: new connections work, and the database has lost the silent ones, which stay silent."""
        self.is_silent = False
        self._for_each(lambda end: end.is_silent and not end.is_client and end.transport.abort())
