"""The routes, as OpenAPI 3.1 describes them."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta
from msgspec.json import schema_components

from ...handler.editor import EDITS

Scalar = str | float | bool | None


class Event(TypedDict, total=False):
    """A row, a label with its row's id, both, or an edit."""

    id: Annotated[Scalar, Meta(description="Joins a row to its later label, and marks a repeat")]
    x: Annotated[dict[str, Any] | str | list[Any], Meta(description="The row's features")]
    y: Annotated[Scalar | list[Scalar], Meta(description="The label, or the whole set of them")]
    time: Annotated[str | float | None, Meta(description="ISO 8601 or Unix seconds")]
    tenant: Annotated[str | int | None, Meta(description="Whose row it is. It scopes the id")]
    erase_tenant: Annotated[str | int, Meta(description="A tenant to keep nothing of")]
    rename: Annotated[dict[str, Scalar], Meta(description="The new label of each of these classes")]
    drop: Annotated[Scalar, Meta(description="A class to forget")]
    erase: Annotated[Scalar, Meta(description="The id of a row to unlearn, and to keep no copy of")]


class Reason(TypedDict):
    label: NotRequired[Scalar]
    feature: Scalar
    value: Scalar
    strength: float


class Answer(TypedDict):
    id: Scalar
    tenant: NotRequired[str]
    prediction: Scalar | list[Scalar]
    probabilities: dict[str, float]
    model: Annotated[int, Meta(description="The version that the model descends from")]
    unsure: NotRequired[bool]
    familiarity: NotRequired[float]
    ask: NotRequired[bool]
    reasons: NotRequired[list[Reason]]


class Erasure(TypedDict):
    id: Scalar
    tenant: NotRequired[str]
    erasure: Literal["complete", "unknown", "failed"]
    reason: NotRequired[str]


class Error(TypedDict):
    error: str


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
        "413": "The body, the event, the array or its answer is too large",
        "415": "The Content-Type is not application/json, or the body is compressed",
        "503": "The server is overloaded, or cannot save. Send the request again",
    }
    return {status: _json(causes[status], _named("Error")) for status in statuses or causes}


def _get(name: str, summary: str, success: dict[str, Any] | None = None) -> dict[str, Any]:
    responses = {"200": success or _json(summary, {"type": "object"})}
    refusals = _refusals("401", "403", "503")
    return {"get": {"operationId": name, "summary": summary, "responses": responses | refusals}}


(_EVENTS, _ANSWER, *_), _SCHEMAS = schema_components(
    [Event | list[Event], Answer | None, Erasure, Error], ref_template="#/components/schemas/{name}"
)
_SCHEMAS["Event"] |= {
    "anyOf": [
        {"required": ["x"]},
        {"required": ["id", "y"]},
        *({"required": [key]} for key in EDITS),
    ],
    "examples": [{"id": 7, "x": {"body": "claim your prize"}}, {"id": 7, "y": "spam"}],
}
_ONE = [_ANSWER, _named("Erasure")]
_ANSWERS = {"oneOf": [*_ONE, {"type": "array", "items": {"oneOf": [*_ONE, _named("Error")]}}]}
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
                    "200": _json(
                        "Saved. A label alone gets null, and a bad event its error", _ANSWERS
                    ),
                    **_refusals(),
                },
            }
        },
        "/health": _get("health", "Whether the server is ready"),
        "/metrics": _get("metrics", "Metrics for Prometheus", _TEXT),
        "/model": _get("model", "What `streamnb inspect` tells of the model"),
        "/openapi.json": _get("openapi", "This description"),
    },
    "components": {
        "schemas": _SCHEMAS,
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    },
}
DOCUMENT["paths"]["/health"]["get"]["security"] = []
del DOCUMENT["paths"]["/health"]["get"]["responses"]["401"]
