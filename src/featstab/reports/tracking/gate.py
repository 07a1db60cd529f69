"""Guard MLflow's pages: ask for a token, as Jupyter does, and refuse every change."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hmac import compare_digest
from typing import Any

from werkzeug.exceptions import Forbidden
from werkzeug.http import dump_cookie
from werkzeug.wrappers import Request, Response

# The pages search, and ask where an artifact is, by POST. MLflow's GraphQL schema holds searches only.
_READS_BY_POST = re.compile(
    r"/graphql|/(ajax-)?api/\d\.0/mlflow/([\w-]+/search(-datasets)?|artifacts/presigned-download-url)"
)
_FOR_PROGRAMS = re.compile(r"/graphql|/(ajax-)?api/")
_NO_TOKEN = (
    "Open the whole address that featstab ui printed in the terminal, with its token. "
    "The token is new each time that featstab ui starts."
)
_READ_ONLY = "featstab ui is read-only. To annotate runs, send them to your own server with featstab log."


@dataclass(frozen=True)
class TokenGate:
    """A WSGI application. The token comes in the address, in the cookie that this sets, or as a bearer's."""

    application: Any
    token: str
    cookie: str

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(environ, shallow=True)
        bearer = request.authorization.token if request.authorization else None
        in_address = self._matches(request.args.get("token"))
        if not (in_address or self._matches(request.cookies.get(self.cookie)) or self._matches(bearer)):
            return _refusal(_NO_TOKEN, request)(environ, start_response)
        searches = request.method == "POST" and _READS_BY_POST.fullmatch(request.path)
        if request.method not in ("GET", "HEAD") and not searches:
            return _refusal(_READ_ONLY, request)(environ, start_response)

        def respond(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            added = [("Referrer-Policy", "no-referrer")]
            if in_address:
                cookie = dump_cookie(self.cookie, self.token, httponly=True, samesite="Strict")
                added.append(("Set-Cookie", cookie))
            return start_response(status, headers + added, *error)

        return self.application(environ, respond)

    def _matches(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(), self.token.encode())


def _refusal(message: str, request: Request) -> Response:
    """Refuse a visitor with a page, and MLflow's scripts and client in the form that they show."""
    if not _FOR_PROGRAMS.match(request.path):
        return Forbidden(message).get_response()
    body = json.dumps({"error_code": "PERMISSION_DENIED", "message": message})
    return Response(body, 403, content_type="application/json")
