"""What every connection shares: its arguments and its PageInfo."""

from typing import Annotated, Any

import strawberry

from ..db.errors import Code, Refusal
from ..db.limits import Limits
from ..db.models import Row, row_of
from .enums import TaskOrder
from .fields import Context, Members, about, given, plain, traits

DEFAULT_PAGE = 12
CURSOR_BYTES = 24

OrderBy = Annotated[TaskOrder, about("The order of the list. A cursor holds only under the order that gave it.")]
First = Annotated[int | None, about("How many from the start of the range. 12 unless first or last is given.")]
After = Annotated[str | None, about("The range starts after this cursor.")]
Last = Annotated[int | None, about("How many from the end of the range.")]
Before = Annotated[str | None, about("The range ends before this cursor.")]
Offset = Annotated[int | None, about("How many to skip. It goes with first alone; cursors are quicker.")]
ABOUT_FILTER = about("Which records to list.")


@strawberry.federation.type(shareable=True, description="Where a page lies in its list.")
class PageInfo:
    has_next_page: bool = plain("Whether the list goes on after this page.")
    has_previous_page: bool = plain("Whether the list has records before this page.")
    start_cursor: str | None = plain("The cursor of the page's first record; null on an empty page.")
    end_cursor: str | None = plain("The cursor of the page's last record; null on an empty page.")


def check_amount(amount: int | None, setting: str, field: str, limits: Limits) -> None:
    if amount is not None:
        if amount < 0:
            raise Refusal(Code.BAD_INPUT, "This cannot be negative.", field)
        limits.check(setting, amount, "This asks for {} rows", field)


def page_size(arguments: Row, limits: Limits) -> int:
    """The most rows that a page can have. Refuses sizes that are out of bounds."""
    first, last = arguments.get("first"), arguments.get("last")
    check_amount(first, "max_page", "first", limits)
    check_amount(last, "max_page", "last", limits)
    if first is not None:
        return first
    return min(DEFAULT_PAGE, limits.max_page) if last is None else last


def page_arguments(filter: Any, order_by: Any, first: Any, after: Any, last: Any, before: Any, offset: Any) -> Row:
    return given(locals())


def members(
    description: str, source: Members, connection: Any, filter_type: Any, order: TaskOrder, **options: Any
) -> Any:
    """A connection beneath a record. The pages of all its parents are loaded in one statement."""

    def resolve(
        parent: strawberry.Parent[Any],
        info: strawberry.Info[Context],
        filter: Any = strawberry.UNSET,
        order_by: OrderBy = order,
        first: First = strawberry.UNSET,
        after: After = strawberry.UNSET,
        last: Last = strawberry.UNSET,
        before: Before = strawberry.UNSET,
        offset: Offset = strawberry.UNSET,
    ) -> Any:
        arguments = page_arguments(filter, order_by, first, after, last, before, offset)
        return info.context.related(row_of(parent), info, arguments)

    resolve.__annotations__["filter"] = Annotated[filter_type | None, ABOUT_FILTER]
    resolve.__annotations__["return"] = connection
    return strawberry.field(resolve, description=description, metadata=traits(source=source, size=page_size), **options)
