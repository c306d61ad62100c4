from typing import Any

from .tenant import Tenant

def relabel(tenant: Tenant, old: Any, new: Any, several: bool) -> bool: ...
