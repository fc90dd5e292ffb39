"""Serves moto on 127.0.0.1, with the test bed as its EKS cluster, and prints the port.

The one argument is the JSON of `Settings`.
"""

import json
import logging
import ssl
import sys
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import boto3  # type: ignore[import-untyped]
from botocore.exceptions import ClientError  # type: ignore[import-untyped]
from eks_records import COLLECTIONS, Path, Records, as_json, collection_of
from moto.moto_server.werkzeug_app import (
    DomainDispatcherApplication,
    create_backend_app,
)
from werkzeug import Request, Response
from werkzeug.serving import make_server


@dataclass(frozen=True)
class Settings:
    endpoint: str
    ca_bundle: str
    ca_pem: str
    # Told of each EKS object that is made or deleted, before the caller is.
    listener: str


SETTINGS = Settings(**json.loads(sys.argv[1]))
MOTO = DomainDispatcherApplication(create_backend_app)
RECORDS = Records()
# moto forgets a cluster's accessConfig, so that every plan would replace the cluster.
ACCESS: dict[str, Any] = {}


@cache
def client(service: str) -> Any:
    url = f"http://127.0.0.1:{SERVER.port}"
    return boto3.Session().client(service, endpoint_url=url)


def call(service: str, operation: str, arguments: dict[str, Any]) -> Response:
    """Makes an ordinary API call for the test, which has no AWS client of its own."""
    try:
        return as_json(getattr(client(service), operation)(**arguments))
    except ClientError as error:
        return as_json(str(error), 400)


def eks(request: Request, path: Path) -> Response:
    body = json.loads(request.get_data() or "{}")
    if collection_of(path) in COLLECTIONS:
        response = RECORDS.answer(request.method, path, body)
    else:
        request.environ["wsgi.input"] = BytesIO(request.get_data())
        response = Response.from_app(MOTO, request.environ, buffered=True)
    if response.status_code != 200:
        return response

    answer = json.loads(response.get_data())
    if cluster := answer.get("cluster"):
        cluster["endpoint"] = SETTINGS.endpoint
        cluster["certificateAuthority"] = {"data": SETTINGS.ca_bundle}
        cluster["accessConfig"] = ACCESS.setdefault(
            cluster["name"], body.get("accessConfig")
        )
    if request.method != "GET":
        event = json.dumps({"exists": request.method == "POST", **answer}).encode()
        trust = ssl.create_default_context(cadata=SETTINGS.ca_pem)
        urlopen(SETTINGS.listener, event, context=trust).close()
    return as_json(answer)


@Request.application
def route(request: Request) -> Response:
    # An ARN in a path has escaped slashes, which `request.path` has already decoded.
    parts = urlsplit(request.environ["RAW_URI"]).path.split("/")[1:]
    path = tuple(unquote(part) for part in parts)
    match path:
        case ("call", service, operation):
            return call(service, operation, json.loads(request.get_data()))
        case ("clusters", *_):
            return eks(request, path)
        case _:
            return Response.from_app(MOTO, request.environ, buffered=True)


logging.getLogger("werkzeug").setLevel(logging.WARNING)
SERVER = make_server("127.0.0.1", 0, route, threaded=True)
print(SERVER.port, flush=True)
SERVER.serve_forever()
