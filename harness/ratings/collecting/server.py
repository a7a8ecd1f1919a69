"""The rating page's server. It sends texts and codes, and never a system's name."""

import ipaddress
import secrets
import socket
import sqlite3
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from witbench.harness.errors import UserError
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.collecting.dialogue import in_lines
from witbench.harness.ratings.collecting.page import ASSETS, render_page, stamp_of
from witbench.harness.ratings.collecting.terms import ABOUT_RATERS, is_loopback
from witbench.harness.ratings.collecting.wording import words_of
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import Terms
from witbench.harness.terminal import tell

MAX_BODY = 8192

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class JoinRequest(BaseModel):
    consent: Literal[True]
    about: dict[str, str] = {}
    secret: str = Field(default_factory=lambda: secrets.token_hex(24), pattern=r"^[\w-]{32,99}$")
    """The page draws it, so that a request that is sent again is known as the same rater's."""


class UnitRequest(BaseModel):
    code: str
    offensive: bool = False


class AnswerRequest(UnitRequest):
    values: dict[str, float]
    """The answer to each question. A skip has none."""


def make_app(desk: Desk, terms: Terms) -> FastAPI:
    """Every handler is a coroutine that never waits, so the desk serves one request at a time."""
    study, consent = desk.study, words_of(terms)["consent"]
    html, stamp = render_page(study, terms), stamp_of(study, terms)

    async def same_study(x_stamp: Annotated[str, Header()] = stamp) -> None:
        if x_stamp != stamp:
            raise HTTPException(412, "The page is of another study, or other terms. Reload.")

    async def invited(x_invite: Annotated[str, Header()] = "") -> None:
        matches = secrets.compare_digest(x_invite.encode(), study.invite.encode())
        if terms.invite_only and not matches:
            raise HTTPException(403, "This study is by invitation. Open the whole link you got.")

    async def known(authorization: Annotated[str, Header()] = "") -> str:
        if rater := desk.rater_with(authorization.removeprefix("Bearer ")):
            return rater
        raise HTTPException(401, "Give your consent first.")

    app = FastAPI(openapi_url=None, dependencies=[Depends(same_study)])
    _guard(app, needs_invite=terms.invite_only)

    @app.get("/")
    async def page() -> HTMLResponse:
        return HTMLResponse(html)

    @app.get("/api/study", dependencies=[Depends(invited)])
    async def consent_text() -> dict[str, str]:
        return {"consent": consent}

    @app.post("/api/join", dependencies=[Depends(invited)])
    async def join(body: JoinRequest) -> dict[str, str]:
        if any(n not in terms.ask or v not in ABOUT_RATERS[n][1] for n, v in body.about.items()):
            raise UserError("Choose among the answers offered.")
        if not desk.join(body.secret, consent, body.about):
            raise HTTPException(409, "This study is full.")
        return {"secret": body.secret}

    @app.get("/api/next")
    async def next_item(rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        return _progress(desk, rater)

    @app.post("/api/begin")
    async def begin(body: UnitRequest, rater: Annotated[str, Depends(known)]) -> None:
        desk.begin(Visit(rater, body.code, skipped=False, offensive=body.offensive))

    @app.post("/api/answer")
    async def answer(body: AnswerRequest, rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        is_new = desk.answer(Visit(rater, body.code, not body.values, body.offensive), body.values)
        return _progress(desk, rater) | {"repeated": not is_new}

    @app.post("/api/undo")
    async def undo(body: UnitRequest, rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        desk.undo(rater, body.code)
        return _progress(desk, rater)

    app.mount("/", StaticFiles(directory=ASSETS / "static"))
    return app


def _guard(app: FastAPI, *, needs_invite: bool) -> None:
    @app.middleware("http")
    async def check(request: Request, reply: Callable[[Request], Awaitable[Response]]) -> Response:
        # Another name means a tunnel or a foreign site, and either is wider than this machine.
        if not needs_invite and not is_loopback(request.url.hostname or ""):
            return _refusal(403, "To serve beyond this machine, start the page with --invite.")
        length = int(request.headers.get("content-length", 0))
        if length > MAX_BODY or "transfer-encoding" in request.headers:
            return _refusal(413, f"A request must state its length, of at most {MAX_BODY} bytes.")
        response = await reply(request)
        response.headers.update(_HEADERS)
        return response

    app.add_exception_handler(sqlite3.Error, _not_stored)
    app.add_exception_handler(UserError, lambda _, error: _refusal(400, str(error)))
    app.add_exception_handler(
        RequestValidationError, lambda *_: _refusal(422, "The request is malformed. Reload.")
    )


def _not_stored(_: Request, error: Exception) -> Response:
    tell(f"An answer could not be stored ({error}). Check the free space.")
    return _refusal(503, "That could not be saved. Try again in a while.")


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, _HEADERS)


def _progress(desk: Desk, rater: str) -> dict[str, Any]:
    item, history = None, desk.history(rater)
    if visit := desk.current(rater):
        unit = desk.study.units[visit.code].facing(rater)
        texts = {part: in_lines(text) for part, text in unit._asdict().items()}
        item = {"code": visit.code, "offensive": bool(visit.offensive), **texts}
    last = history[-1] if history else None
    return {"rater": rater, "item": item, "done": len(history), "last": last}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port} ({error}). Give another --port or --host."
        ) from None


def link(listener: socket.socket, invite: str) -> str:
    """The token is in the fragment, which browsers keep out of requests and so out of logs."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    return f"{address}#{invite}" if invite else address


def run(app: FastAPI, listener: socket.socket) -> None:
    # An access log would record the raters' addresses.
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
