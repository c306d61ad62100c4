from typing import TypeVar

_Method = TypeVar("_Method")

def only_with_tenants(method: _Method) -> _Method: ...
