"""The rating page's server. It sends texts and codes, and never a system's name."""

import ipaddress
import secrets
import socket
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.store import Visit
from witbench.harness.terminal import tell

MAX_BODY = 8192

CONSENT = (
    "You will read short jokes and say what you think of them. Some were written by people and "
    "some by machines. Nobody has checked them, and some may offend.\n\n"
    "Your answers are stored under a random pseudonym, and may be published for research. Your "
    "name and address are not recorded. You can skip any joke, and stop at any time."
)
ABOUT_RATERS = {
    "age": ("Your age", ["18–24", "25–34", "35–44", "45–54", "55–64", "65 or over"]),
    "gender": ("Your gender", ["woman", "man", "another"]),
    "language": ("Your level in the jokes' language", ["native", "C1–C2", "B1–B2", "A1–A2"]),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Admission:
    """What a rater meets before the first joke."""

    consent: str = CONSENT
    ask: Sequence[str] = ()
    invite: str | None = field(default=None, repr=False)


class JoinRequest(BaseModel):
    consent: Literal[True]
    about: dict[str, str] = {}


class UnitRequest(BaseModel):
    code: str


class AnswerRequest(UnitRequest):
    values: dict[str, float]
    """The answer to each question. A skip has none."""
    offensive: bool = False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def make_app(desk: Desk, admission: Admission) -> FastAPI:
    """Every handler is a coroutine that never waits, so the desk serves one request at a time."""
    app = FastAPI(openapi_url=None)
    _guard(app, needs_invite=bool(admission.invite))

    async def invited(x_invite: Annotated[str, Header()] = "") -> None:
        if admission.invite and not secrets.compare_digest(
            x_invite.encode(), admission.invite.encode()
        ):
            raise HTTPException(403, "This study is by invitation. Open the whole link you got.")

    async def known(authorization: Annotated[str, Header()] = "") -> str:
        if rater := desk.rater_with(authorization.removeprefix("Bearer ")):
            return rater
        raise HTTPException(401, "Give your consent first.")

    @app.get("/api/study", dependencies=[Depends(invited)])
    async def study() -> dict[str, Any]:
        return _description(desk, admission)

    @app.post("/api/join", dependencies=[Depends(invited)])
    async def join(body: JoinRequest) -> dict[str, str]:
        if any(
            n not in admission.ask or v not in ABOUT_RATERS[n][1] for n, v in body.about.items()
        ):
            raise UserError("Choose among the answers offered.")
        return {"secret": desk.join(admission.consent, body.about)}

    @app.get("/api/next")
    async def next_item(rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        return _progress(desk, rater)

    @app.post("/api/answer")
    async def answer(body: AnswerRequest, rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        desk.answer(Visit(rater, body.code, not body.values, body.offensive), body.values)
        return _progress(desk, rater)

    @app.post("/api/undo")
    async def undo(body: UnitRequest, rater: Annotated[str, Depends(known)]) -> dict[str, Any]:
        desk.undo(rater, body.code)
        return _progress(desk, rater)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("assets"), html=True))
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


def _description(desk: Desk, admission: Admission) -> dict[str, Any]:
    study, scale = desk.study, desk.study.scale
    return {
        "id": digest(list(study.units)),
        "consent": admission.consent,
        "about": {name: ABOUT_RATERS[name] for name in admission.ask},
        "task": study.task.rpartition("@")[2],
        "language": study.language,
        "total": desk.quota,
        "questions": study.questions,
        "worded": scale.worded,
        "options": [{"value": step, "label": scale.labels.get(step, "")} for step in scale.steps],
    }


def _progress(desk: Desk, rater: str) -> dict[str, Any]:
    code, history = desk.current(rater), desk.history(rater)
    item = code and {"code": code, **desk.study.units[code].facing(rater)._asdict()}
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


def link(listener: socket.socket, admission: Admission) -> str:
    """The token is in the fragment, which browsers keep out of requests and so out of logs."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    return f"{address}#{admission.invite}" if admission.invite else address


def run(app: FastAPI, listener: socket.socket) -> None:
    # An access log would record the raters' addresses.
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
