"""The EKS calls that moto lacks: add-ons, access entries and pod identities. They only keep records."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from werkzeug import Response

# The parts of a URL's path, such as ("clusters", "a", "addons", "b").
Path = tuple[str, ...]


@dataclass(frozen=True)
class Collection:
    id_field: str
    one: str
    many: str
    lists_ids: bool


COLLECTIONS = {
    "addons": Collection("addonName", "addon", "addons", True),
    "access-entries": Collection("principalArn", "accessEntry", "accessEntries", True),
    "access-policies": Collection(
        "policyArn", "associatedAccessPolicy", "associatedAccessPolicies", False
    ),
    "pod-identity-associations": Collection(
        "associationId", "association", "associations", False
    ),
}


def collection_of(path: Path) -> str:
    """Collections and ids alternate in a path."""
    return path[::2][-1]


def as_json(body: Any, status: int = 200) -> Response:
    return Response(json.dumps(body, default=str), status, mimetype="application/json")


class Records:
    def __init__(self) -> None:
        self.records: dict[Path, dict[str, Any]] = {}

    def answer(self, method: str, path: Path, body: dict[str, Any]) -> Response:
        collection = COLLECTIONS[collection_of(path)]
        is_list = len(path) % 2 == 1
        if method == "POST" and is_list:
            record = {"clusterName": path[1], "status": "ACTIVE", **body}
            name = record.setdefault(collection.id_field, f"a-{uuid4().hex[:17]}")
            self.records[(*path, name)] = record
            return as_json({collection.one: record})
        if method == "GET" and is_list:
            found = [
                key[-1] if collection.lists_ids else record
                for key, record in self.records.copy().items()
                if key[:-1] == path
            ]
            return as_json({collection.many: found})
        if path not in self.records:
            missing = as_json({"message": f"No {'/'.join(path)}"}, 404)
            missing.headers["x-amzn-errortype"] = "ResourceNotFoundException"
            return missing
        if method == "GET":
            return as_json({collection.one: self.records[path]})
        if method == "DELETE":
            return as_json({collection.one: self.records.pop(path)})
        return as_json({"message": "Updates are not simulated"}, 400)
