"""Events over HTTP, where the answer itself is the acknowledgement."""

MAX_BODY_BYTES = 2**23
