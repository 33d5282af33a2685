"""What every connection shares: its arguments and its PageInfo."""

from typing import Annotated, Any

import strawberry

from ..db.models import Row
from .enums import TaskOrder
from .fields import SOURCE, Context, Members, about, plain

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


def members(description: str, source: Members, connection: Any, filter_type: Any, order: TaskOrder) -> Any:
    """A connection beneath a record. Its pages are loaded with the parents, all in one statement."""

    def resolve(
        parent: strawberry.Parent[Row],
        info: strawberry.Info[Context],
        filter: Any = strawberry.UNSET,
        order_by: OrderBy = order,
        first: First = strawberry.UNSET,
        after: After = strawberry.UNSET,
        last: Last = strawberry.UNSET,
        before: Before = strawberry.UNSET,
        offset: Offset = strawberry.UNSET,
    ) -> Any:
        return info.context.loaded(parent, info.path)

    resolve.__annotations__["filter"] = Annotated[filter_type | None, ABOUT_FILTER]
    resolve.__annotations__["return"] = connection
    return strawberry.field(resolve, description=description, metadata={SOURCE: source})
