"""Sending the outbox. Each receiver (host and port) has a sending task of its own, so a slow one delays no other."""

import asyncio
import random
from contextlib import AsyncExitStack
from functools import partial

import aiohttp

from ...db.database import Database
from ...db.jobs import outbox
from ...db.limits import KIB
from ...db.models import Row
from ...db.reads import whole_records
from ...db.times import HOUR, MINUTE, SECOND
from ..background import KeyedTasks
from ..record_json import FORMS
from . import delivery

# The waits between attempts, a little over three days in all. Each is stretched by up to a tenth, at random.
BACKOFF = (5 * SECOND, 30 * SECOND, *(n * MINUTE for n in (2, 10, 30)), *(n * HOUR for n in (1, 2, 4, 8, 12, 24, 24)))
# A claim lasts this long. That covers the wait to send a large body, the attempt and recording its result.
LEASE = MINUTE
POLL_SECONDS = 0.25

# Limits for each process. A receiver may always have one request open; more count against SHARED_REQUESTS.
MOST_RECEIVERS = 256
RECEIVER_REQUESTS = 16
SHARED_REQUESTS = 256
# Large bodies go one at a time to a receiver, and only so many at once in all.
LARGE_BYTES = 64 * KIB
LARGE_REQUESTS = 12
LARGE_WAIT_SECONDS = 20


class CallbackScheduler:
    def __init__(self, database: Database, session: aiohttp.ClientSession, senders: KeyedTasks) -> None:
        self._database = database
        self._session = session
        self._senders = senders
        self._last_receiver = ""
        # By receiver, the requests that are open or being claimed.
        self._requests: dict[str, int] = {}
        self._large = asyncio.Semaphore(LARGE_REQUESTS)

    async def start_due(self) -> None:
        """Start a task for each receiver that has a callback due. Past MOST_RECEIVERS they are served round-robin."""
        due, last_receiver = await outbox.due_receivers(self._database, self._last_receiver)
        for receiver in due:
            if self._is_crowded():
                return
            self._senders.start(receiver, partial(self._serve, receiver))
            self._last_receiver = receiver
        self._last_receiver = last_receiver

    def _is_crowded(self) -> bool:
        return len(self._senders) >= MOST_RECEIVERS

    def _reserve(self, receiver: str, open_requests: int) -> int:
        """How many more requests a receiver may have."""
        self._requests[receiver] = open_requests
        spare = SHARED_REQUESTS - sum(self._requests.values())
        self._requests[receiver] = max(min(RECEIVER_REQUESTS, open_requests + spare), open_requests, 1)
        return self._requests[receiver] - open_requests

    async def _serve(self, receiver: str) -> None:
        large_body, has_claimed = asyncio.Semaphore(), False
        try:
            async with KeyedTasks("A callback") as requests:
                while True:
                    more = 0 if has_claimed and self._is_crowded() else self._reserve(receiver, len(requests))
                    was_open, has_claimed = len(requests), True
                    for callback in await outbox.claim(self._database, receiver, more, LEASE) if more else ():
                        requests.start(callback["number"], partial(self._deliver, callback, large_body))
                    if not requests and not was_open:
                        return
                    self._requests[receiver] = len(requests)
                    if requests:
                        await requests.wait_for_one(POLL_SECONDS)
        finally:
            del self._requests[receiver]

    async def _deliver(self, callback: Row, large_body: asyncio.Semaphore) -> None:
        database, number = self._database, callback["number"]
        async with AsyncExitStack() as slots:
            if (await whole_records.sizes(database, outbox.model_of(callback), [number])).get(number, 0) > LARGE_BYTES:
                try:
                    async with asyncio.timeout(LARGE_WAIT_SECONDS):
                        await slots.enter_async_context(large_body)
                        await slots.enter_async_context(self._large)
                except TimeoutError:
                    # This was no attempt. It falls due again when its lease ends.
                    return
            error = await delivery.post(self._session, callback, await self._body(callback))
        earlier: int = callback["callback_attempts"]
        retry_at = None
        if earlier < len(BACKOFF):
            retry_at = database.clock() + round(BACKOFF[earlier] * random.uniform(1, 1.1))
        await database.writer.submit(callback["org"], outbox.record_attempt(callback, error, retry_at))

    async def _body(self, callback: Row) -> bytes:
        model = outbox.model_of(callback)
        found = await whole_records.read(self._database, model, FORMS[model].columns, [callback["number"]])
        return delivery.body_of(callback, found[0] if found else None)
