"""Serves the lists and deletes of the Compute Engine API on 127.0.0.1, and prints the port.

The one argument is a JSON object from each resource's path in the project, such as
`zones/a/disks/b`, to its further fields. A page has one item, so every client must follow
`nextPageToken`. See https://cloud.google.com/compute/docs/reference/rest/v1.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

Json = dict[str, Any]

RESOURCES: dict[str, Json] = json.loads(sys.argv[1])
# Any other is refused.
PROJECT = "shop"


def link(path: str) -> str:
    return f"http://127.0.0.1:{SERVER.server_port}/compute/v1/projects/{PROJECT}/{path}"


def located(path: str) -> Json:
    scope, place, *_, name = path.split("/")
    body = {"name": name, "selfLink": link(path)}
    if scope != "global":
        body[scope.removesuffix("s")] = link(f"{scope}/{place}")
    return body


def page(path: str, start: int) -> Json:
    scope, _, collection = path.rpartition("/")
    is_aggregated = scope == "aggregated"
    found = [
        it
        for it in RESOURCES
        if it.split("/")[-2] == collection and (is_aggregated or it.startswith(path))
    ]
    answer: Json = {"items": {}} if is_aggregated else {}
    for it in found[start : start + 1]:
        items = [located(it) | RESOURCES[it]]
        place = it.rsplit("/", 2)[0]
        answer["items"] = {place: {collection: items}} if is_aggregated else items
    if start + 1 < len(found):
        answer["nextPageToken"] = str(start + 1)
    return answer


def operation(path: str) -> Json:
    scope = (
        path.split("/operations/")[0]
        if "/operations/" in path
        else path.rsplit("/", 2)[0]
    )
    return located(f"{scope}/operations/done") | {
        "status": "DONE",
        "operationType": "delete",
        "targetLink": link(path),
    }


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        url = urlsplit(self.path)
        project, _, path = url.path.partition("/projects/")[2].partition("/")
        start = int(parse_qs(url.query).get("pageToken", ["0"])[0])
        code, body = 200, dict[str, Any]()
        if project != PROJECT:
            code, body = 403, {"error": {"code": 403, "message": "Permission denied"}}
        elif "/operations/" in path:
            body = operation(path)
        elif self.command == "DELETE" and RESOURCES.pop(path, None) is None:
            code, body = 404, {"error": {"code": 404, "message": "Not found"}}
        elif self.command == "DELETE":
            body = operation(path)
        elif not path.endswith("/clusters"):
            body = page(path, start)
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_DELETE = answer


SERVER = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(SERVER.server_port, flush=True)
SERVER.serve_forever()
