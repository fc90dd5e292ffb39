"""Keeps a file in /cloud for each Widget, behind a finalizer."""

import asyncio
import os
from pathlib import Path
from typing import Any

import kopf

GROUP = "nodes.teardown.test"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# Longer than kopf lets a handler go on after SIGTERM, as a cloud's deletions are.
DELETION_SECONDS = 4


def cloud_resource(namespace: str | None, name: str) -> Path:
    return Path("/cloud") / f"{namespace}%{name}"


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.persistence.finalizer = f"{GROUP}/cloud-resource"
    settings.posting.enabled = False
    settings.scanning.disabled = True


@kopf.on.login()
def login(**_: Any) -> kopf.ConnectionInfo:
    """The cluster has no DNS, so this goes to the API server's cluster IP."""
    return kopf.ConnectionInfo(
        server=f"https://{os.environ['KUBERNETES_SERVICE_HOST']}",
        ca_path=str(ACCOUNT / "ca.crt"),
        token=(ACCOUNT / "token").read_text(),
    )


@kopf.on.create(GROUP, "v1", "widgets")
def create(namespace: str | None, name: str, **_: Any) -> None:
    cloud_resource(namespace, name).touch()


@kopf.on.delete(GROUP, "v1", "widgets")
async def delete(namespace: str | None, name: str, **_: Any) -> None:
    await asyncio.sleep(DELETION_SECONDS)
    cloud_resource(namespace, name).unlink(missing_ok=True)
