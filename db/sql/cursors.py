"""Orders, and the opaque keyset cursors that point at a row in one."""

import struct
from base64 import b64decode, urlsafe_b64encode
from typing import NamedTuple

from ..columns import LARGEST_INTEGER
from ..errors import Code, Refusal
from ..models import ORDER_BITS, ORDER_MASK, Row
from .conditions import Lookup

_LAYOUT = struct.Struct(">BQQx")


class Order(NamedTuple):
    """By a time column, and then by insertion."""

    column: str
    descending: bool

    def reversed(self) -> "Order":
        return Order(self.column, not self.descending)

    @property
    def far_bound(self) -> Lookup:
        """The bound at which an index scan in this order stops."""
        return Lookup(self.column, "past" if self.descending else "short_of")


ORDERS = {
    "CREATED_AT_DESC": Order("created_at", True),
    "CREATED_AT_ASC": Order("created_at", False),
    "UPDATED_AT_DESC": Order("updated_at", True),
    "UPDATED_AT_ASC": Order("updated_at", False),
}
_ORDER_CODES = {order: code for code, order in enumerate(ORDERS.values(), 1)}


def pack(layout: struct.Struct, *numbers: int) -> str:
    return urlsafe_b64encode(layout.pack(*numbers)).decode()


def unpack(layout: struct.Struct, cursor: str, field: str) -> tuple[int, ...]:
    try:
        numbers = layout.unpack(b64decode(cursor, b"-_", validate=True))
    except (ValueError, struct.error):
        numbers = ()
    if not numbers or max(numbers) > LARGEST_INTEGER:
        raise Refusal(Code.BAD_CURSOR, "This is not a cursor that this field gave out.", field)
    return numbers


def encode_cursor(row: Row, order: Order) -> str:
    # Without the organization's bits a cursor tells nothing about it, and stays valid after an export is restored.
    return pack(_LAYOUT, _ORDER_CODES[order], row[order.column], row["number"] & ORDER_MASK)


def decode_cursor(cursor: str, order: Order, org: int, field: str) -> tuple[int, int]:
    """The time and number that a cursor points at."""
    code, time, inserted = unpack(_LAYOUT, cursor, field)
    if code != _ORDER_CODES[order] or inserted > ORDER_MASK:
        raise Refusal(Code.BAD_CURSOR, "This cursor belongs to another order. Keep orderBy, or start again.", field)
    return time, org << ORDER_BITS | inserted
