"""A pre-delete hook like a storage system's: it erases the data only if a flag allows it."""

import json
import os
import ssl
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def call(method: str, path: str) -> Any:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    namespace = (ACCOUNT / "namespace").read_text()
    request = Request(
        f"https://{host}/apis/nodes.teardown.test/v1/namespaces/{namespace}/{path}",
        method=method,
        headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"},
    )
    context = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    with urlopen(request, context=context) as response:
        return json.load(response)


def main() -> None:
    if not call("GET", "settings/deletion-confirmed")["value"]:
        sys.exit("deletion is not confirmed")
    call("DELETE", "widgets")
    while call("GET", "widgets")["items"]:
        time.sleep(0.5)


if __name__ == "__main__":
    main()
