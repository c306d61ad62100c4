"""The routes, as OpenAPI 3.1 describes them."""

from __future__ import annotations

from typing import Any

_SCALAR = {"type": ["string", "number", "boolean", "null"]}


def _named(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _refusals(*statuses: str) -> dict[str, Any]:
    causes = {
        "400": "The event is bad, or the body is not JSON. Nothing was learned",
        "401": "The bearer token is missing or wrong",
        "403": "The server has no token, and the Host is not this machine",
        "408": "The body came too slowly",
        "413": "The body, the event or the array is too large",
        "415": "The Content-Type is not application/json",
        "503": "The server is overloaded, or cannot save. Send the request again",
    }
    return {status: _json(causes[status], _named("Error")) for status in statuses or causes}


def _get(name: str, summary: str, success: dict[str, Any] | None = None) -> dict[str, Any]:
    responses = {"200": success or _json(summary, {"type": "object"})}
    refusals = _refusals("401", "403", "503")
    return {"get": {"operationId": name, "summary": summary, "responses": responses | refusals}}


_EVENT = {
    "type": "object",
    "properties": {
        "id": {**_SCALAR, "description": "Joins a row to its later label, and marks a repeat"},
        "x": {"type": ["object", "string", "array"], "description": "The row's features"},
        "y": {**_SCALAR, "description": "The label"},
        "time": {"type": ["string", "number", "null"], "description": "ISO 8601 or Unix seconds"},
    },
    "anyOf": [{"required": ["x"]}, {"required": ["id", "y"]}],
    "examples": [{"id": 7, "x": {"body": "claim your prize"}}, {"id": 7, "y": "spam"}],
}
_REASON = {
    "type": "object",
    "properties": {"feature": _SCALAR, "value": _SCALAR, "strength": {"type": "number"}},
}
_ANSWER = {
    "type": ["object", "null"],
    "description": "null for a label alone",
    "required": ["id", "prediction", "probabilities", "model"],
    "properties": {
        "id": _SCALAR,
        "prediction": _SCALAR,
        "probabilities": {"type": "object", "additionalProperties": {"type": "number"}},
        "model": {"type": "integer", "description": "The version that the model descends from"},
        "unsure": {"type": "boolean"},
        "reasons": {"type": "array", "items": _REASON},
    },
}
_ERROR = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
_EVENTS = {"oneOf": [_named("Event"), {"type": "array", "items": _named("Event")}]}
_ANSWERS = {
    "oneOf": [
        _named("Answer"),
        {"type": "array", "items": {"oneOf": [_named("Answer"), _named("Error")]}},
    ]
}
_TEXT = {"description": "Metrics", "content": {"text/plain": {"schema": {"type": "string"}}}}

DOCUMENT: dict[str, Any] = {
    "openapi": "3.1.0",
    "info": {"title": "streamnb serve", "version": "1"},
    "security": [{"token": []}, {}],
    "paths": {
        "/events": {
            "post": {
                "operationId": "events",
                "summary": "Predict and learn from one event, or from an array of them in order",
                "requestBody": {"required": True, **_json("The events", _EVENTS)},
                "responses": {
                    "200": _json("Saved. In an array, a bad event has its error", _ANSWERS),
                    **_refusals(),
                },
            }
        },
        "/health": _get("health", "Whether the server is ready"),
        "/metrics": _get("metrics", "Metrics for Prometheus", _TEXT),
        "/model": _get("model", "What `streamnb inspect --json` prints"),
        "/openapi.json": _get("openapi", "This description"),
    },
    "components": {
        "schemas": {"Event": _EVENT, "Answer": _ANSWER, "Error": _ERROR},
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    },
}
DOCUMENT["paths"]["/health"]["get"]["security"] = []
del DOCUMENT["paths"]["/health"]["get"]["responses"]["401"]
