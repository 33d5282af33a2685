"""Admitting one operation: counting it against the limits, and deciding whether it needs a response budget."""

from ...db.limits import MIB, overloaded
from ...db.sql.response_budget import LONGEST_ESCAPE, ROW_BYTES, ResponseBudget
from ...resolvers.context import Context
from .capacity import Capacity, Quota, Reservation
from .cost import Estimate
from .plans import Plan

# The most that an operation reads without knowing its size, and the same when no spare memory is left.
UNSIZED_BYTES = 8 * MIB
CROWDED_BYTES = MIB
# Of the operations that could ask for more rows than this, an organization runs one at a time.
LONG_ROWS = 20_000


class Admission:
    """Refuses the operation, or counts it until `end`. Every request pays for this, so it is plain arithmetic."""

    is_long = False
    _is_running_long = False

    def __init__(
        self,
        capacity: Capacity,
        quota: Quota,
        reservation: Reservation,
        plan: Plan,
        estimate: Estimate,
        context: Context,
    ) -> None:
        limits, fields = capacity.limits, len(plan.resolved)
        requests = fields - plan.watchers
        if quota.requests and quota.requests + requests > limits.max_org_requests:
            raise overloaded("This organization has too many requests under way", "max_org_requests")
        if capacity.requests and capacity.requests + requests > limits.max_requests:
            raise overloaded("The server has too many requests under way", "max_requests")
        rows, outline, stored = estimate
        most = outline + stored + rows * ROW_BYTES
        fits = most <= UNSIZED_BYTES and outline + LONGEST_ESCAPE * stored <= limits.max_response_bytes
        promised = most if fits else UNSIZED_BYTES
        if fields == 1 and not requests:
            # A watcher has nothing in memory for most of its time.
            promised = 0
            if fits:
                fitting = min(UNSIZED_BYTES, limits.max_response_bytes) // most
                context.events_at_once = max(min(fitting, limits.max_operation_rows // max(rows, 1)), 1)
        elif promised > capacity.spare or (capacity.held and _is_crowded(capacity, quota)):
            promised, fits = 0, False
        self._taken = capacity, quota, fields, requests, promised
        if not fits:
            self._budget_terms = limits, outline, rows, promised or CROWDED_BYTES, reservation.take
            context.budget = self.budget()
            if rows > LONG_ROWS:
                self.is_long, context.database = True, quota.long_database
        quota.fields += fields
        quota.requests += requests
        capacity.requests += requests
        capacity.spare -= promised

    def budget(self) -> ResponseBudget:
        return ResponseBudget(*self._budget_terms)

    async def wait(self) -> None:
        await self._taken[1].long_operations.take()
        self._is_running_long = True

    def end(self) -> None:
        capacity, quota, fields, requests, promised = self._taken
        quota.fields -= fields
        quota.requests -= requests
        capacity.requests -= requests
        capacity.spare += promised
        if self._is_running_long:
            quota.long_operations.give()


def _is_crowded(capacity: Capacity, quota: Quota) -> bool:
    """A response without a budget cannot be refused later, so there must be room for it now."""
    limits = capacity.limits
    return min(limits.max_org_held_bytes - quota.held, limits.max_held_bytes - capacity.held) < UNSIZED_BYTES
