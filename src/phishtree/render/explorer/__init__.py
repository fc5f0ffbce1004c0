"""The tree explorer: one viewer for a file of its own, a report, a notebook and the web page.

A page with a strict content security policy serves `script()` and `stylesheet()` as files, fetches a
`payload`, and calls `phishtreeExplorer.mount(element, payload)`.
"""

from phishtree.render.explorer.data import payload
from phishtree.render.explorer.embedding import fragment, page, script, stylesheet

__all__ = ["fragment", "page", "payload", "script", "stylesheet"]
