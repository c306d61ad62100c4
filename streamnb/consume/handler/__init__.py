"""From an event to an answer and a learned row, whatever the transport."""
