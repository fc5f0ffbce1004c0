"""A time limit on connections that hold no request. Uvicorn's own starts only once an answer has been sent."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from phishtree.web import limits


class TimedProtocol(HttpToolsProtocol):
    """Drops a client that is slow to send its headers, or to take its answer."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_clock()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._restart_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def _restart_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(limits.MAX_IDLE_SECONDS, self._drop_if_idle)

    def _drop_if_idle(self) -> None:
        """A request that is being worked on has limits of its own."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            self.transport.abort()
        else:
            self._restart_clock()
