"""Serves the page to this machine alone, and to no other site that its browser has open."""

import contextlib
import logging
import socket
import webbrowser
from collections.abc import AsyncIterator
from typing import Any

import nicegui
import uvicorn
from fastapi import FastAPI
from nicegui import ui

from mousesim.explorer.page import Page
from mousesim.explorer.setting import Setting
from mousesim.runs.folder import Run
from mousesim.support.errors import InputError

HOST = "127.0.0.1"
_POLICY = (  # the page's scripts are built in the browser, but nothing comes from elsewhere
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    b"frame-ancestors 'none'; form-action 'none'"
)


class OwnOrigin:
    """Refuses a request that names another host, or that a page of another origin makes."""

    def __init__(self, app: Any) -> None:
        self.app = app

    @staticmethod
    def allows(headers: dict[bytes, bytes]) -> bool:
        host = headers.get(b"host", b"")
        if host.partition(b":")[0] not in (HOST.encode(), b"localhost"):  # any port, for tunnels
            return False
        by_link = headers.get(b"sec-fetch-dest") == b"document"
        site = headers.get(b"sec-fetch-site", b"none") in (b"none", b"same-origin") or by_link
        return site and headers.get(b"origin", b"http://" + host) == b"http://" + host

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        if scope["type"] == "lifespan" or self.allows(dict(scope["headers"])):
            await self.app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body", "body": b"Only its own page may ask.\n"})


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"port {port} cannot be used ({error}); give another, or none") from None


def serve(listener: socket.socket, setting: Setting, real: Run | None, browser: bool) -> None:
    address, pages = f"http://{HOST}:{listener.getsockname()[1]}", set[Page]()

    def close(page: Page) -> None:
        if page in pages:
            pages.remove(page)
            page.close()

    async def open_page() -> None:
        await ui.context.client.connected(timeout=60)
        kept = nicegui.app.storage.tab  # in memory; it outlasts a reload of that browser tab
        kept["setting"] = kept.get("setting", setting).copy()
        pages.add(page := Page(kept["setting"], real))
        ui.context.client.on_delete(lambda: close(page))

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        print(f"The explorer is at {address}. Ctrl-C stops it.", flush=True)
        if browser:
            webbrowser.open(address)
        yield
        for page in list(pages):
            close(page)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    options: Any = {"title": "mousesim", "favicon": "🐁", "show_welcome_message": False}
    ui.run_with(app, root=open_page, reconnect_timeout=60, **options)  # compiling can hold it up
    logging.getLogger("mousesim").setLevel(logging.ERROR)  # notices go to the page
    config = uvicorn.Config(OwnOrigin(app), log_level="warning", timeout_graceful_shutdown=1)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
