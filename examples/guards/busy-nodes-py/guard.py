"""The busy-nodes guard in Python: it defers nodes while they run pods with a given label."""

import json
import re

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import gate
from wit_world.imports import cluster, types


class About(exports.About):
    def describe(self) -> str:
        return json.dumps(
            {
                "name": "busy-nodes",
                "version": "0.1.0",
                "description": "Defers nodes that run labelled pods",
                "grants": {"resources": [{"apiVersion": "v1", "kind": "Pod", "verbs": ["list"]}]},
            }
        )

    def check_settings(self) -> None:
        settings: dict[str, object] = json.loads(cluster.settings())
        label = settings.pop("podLabel", None)
        for key in settings:
            raise Err(f"unknown field `{key}`, expected `podLabel`")
        if not isinstance(label, str) or not re.fullmatch(r"[\w./-]+(=[\w.-]*)?", label, re.ASCII):
            raise Err("podLabel must be key or key=value")


class Gate(exports.Gate):
    def can_downstream_phase(self, job: str) -> gate.Passage:
        return gate.Passage_Open()

    def validate_nodes(self, job: str, nodes: list[str]) -> list[gate.Verdict]:
        query = cluster.Query(
            kind=types.Kind("v1", "Pod"),
            namespace=None,
            labels=json.loads(cluster.settings())["podLabel"],
            fields="status.phase!=Succeeded,status.phase!=Failed",
        )
        busy: dict[str | None, gate.Verdict] = {}
        for pod in map(json.loads, cluster.list(query)):
            reason = f"it runs Pod {pod['metadata']['namespace']}/{pod['metadata']['name']}"
            busy.setdefault(pod.get("spec", {}).get("nodeName"), gate.Verdict_Defer(gate.Hold(reason, None)))
        return [busy.get(json.loads(node)["metadata"]["name"], gate.Verdict_Accept()) for node in nodes]
