"""Letting one operation in: counting it, and deciding whether it must weigh what it reads."""

from ...db.limits import MIB, overloaded
from ...db.sql.response_budget import LONGEST_ESCAPE, ROW_BYTES, ResponseBudget
from ...resolvers.context import Context
from .capacity import Capacity, Quota, Reservation
from .cost import Estimate
from .plans import Plan

# The most that an operation reads without knowing its size, and the same once others have taken all spare room.
UNWEIGHED_BYTES = 8 * MIB
CROWDED_BYTES = MIB
# Of the operations that could ask for more rows than this, an organization runs one at a time.
LONG_ROWS = 20_000


class Admission:
    """Refuses the operation, or counts it until `end`. Every request pays for this, so it is plain arithmetic."""

    is_long = False
    _has_turn = False

    def __init__(
        self,
        capacity: Capacity,
        quota: Quota,
        reservation: Reservation,
        plan: Plan,
        estimate: Estimate,
        context: Context,
    ) -> None:
        limits, fields = capacity.limits, len(plan.resolvers)
        requests = fields - plan.watchers
        if quota.requests and quota.requests + requests > limits.max_org_requests:
            raise overloaded("This organization has too many requests under way", "max_org_requests")
        if capacity.requests and capacity.requests + requests > limits.max_requests:
            raise overloaded("The server has too many requests under way", "max_requests")
        rows, outline, stored = estimate
        most = outline + stored + rows * ROW_BYTES
        fits = most <= UNWEIGHED_BYTES and outline + LONGEST_ESCAPE * stored <= limits.max_response_bytes
        promised = most if fits else UNWEIGHED_BYTES
        if fields == 1 and not requests:
            # A watcher has nothing in memory for most of its time.
            promised = 0
            if fits:
                fitting = min(UNWEIGHED_BYTES, limits.max_response_bytes) // most
                context.events_at_once = max(min(fitting, limits.max_operation_rows // max(rows, 1)), 1)
        elif promised > capacity.spare or (capacity.held and _is_crowded(capacity, quota)):
            promised, fits = 0, False
        self._taken = capacity, quota, fields, requests, promised
        if not fits:
            self._weighing = limits, outline, rows, promised or CROWDED_BYTES, reservation.take
            context.budget = self.budget()
            self.is_long = rows > LONG_ROWS
        context.database = quota.database
        quota.fields += fields
        quota.requests += requests
        capacity.requests += requests
        capacity.spare -= promised

    def budget(self) -> ResponseBudget:
        return ResponseBudget(*self._weighing)

    async def wait(self) -> None:
        await self._taken[1].long_reads.take()
        self._has_turn = True

    def end(self) -> None:
        capacity, quota, fields, requests, promised = self._taken
        quota.fields -= fields
        quota.requests -= requests
        capacity.requests -= requests
        capacity.spare += promised
        if self._has_turn:
            quota.long_reads.give()


def _is_crowded(capacity: Capacity, quota: Quota) -> bool:
    """A response that was not weighed cannot be refused, so it needs room to be left."""
    limits = capacity.limits
    return min(limits.max_org_held_bytes - quota.held, limits.max_held_bytes - capacity.held) < UNWEIGHED_BYTES
