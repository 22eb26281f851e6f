"""Reading a long list, page by page."""

from collections.abc import Callable, Hashable, Iterator
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import urlencode

import msgspec

from gitops.cluster.errors import ApiError
from gitops.cluster.protocol.wire import decode

LIST_RESTARTS = 3

T = TypeVar("T")


class _Cursor(msgspec.Struct):
    token: str = msgspec.field(default="", name="continue")


class _Page(msgspec.Struct, Generic[T]):
    metadata: _Cursor
    items: list[T] | None = None


def each_item(
    read: Callable[[str], bytes], shape: type[T], key: Callable[[T], Hashable], *, labels: str, page_size: int
) -> Iterator[T]:
    """Each item once. `read` answers a query. When the server forgets our place, the list starts again."""
    seen: set[Hashable] = set()
    token, restarts = "", 0
    while True:
        try:
            data = read("?" + urlencode({"limit": page_size, "labelSelector": labels, "continue": token}))
        except ApiError as error:
            if error.code != HTTPStatus.GONE or not token or restarts == LIST_RESTARTS:
                raise
            token, restarts = "", restarts + 1
            continue
        page = decode(data, _Page[shape])  # type: ignore[valid-type]
        items: list[T] = page.items or []
        yield from (item for item in items if key(item) not in seen) if restarts else items
        if not (token := page.metadata.token):
            return
        seen.update(map(key, items))
