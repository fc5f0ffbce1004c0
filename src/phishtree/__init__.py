"""Fast, exact decision trees, and an offline phishing detector built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phishtree.phishing.urls.checking import check as check
    from phishtree.phishing.urls.checking import check_many as check_many
    from phishtree.runtime.errors import InputError as InputError
    from phishtree.table.files.loading import read_table as read_table

__version__ = "0.1.0"

# Names load on first use, so that checking a link never pays for scikit-learn or Polars.
_HOMES = {
    "InputError": "runtime.errors",
    "check": "phishing.urls.checking",
    "check_many": "phishing.urls.checking",
    "read_table": "table.files.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phishtree' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"phishtree.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
