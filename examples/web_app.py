"""A help desk that routes each ticket, and learns from the staff who confirm or move it.

pip install flask httpx
streamnb serve --state helpdesk --model mixed --text body --min-rows 3
python examples/web_app.py      # then open http://127.0.0.1:5000

A state has one writer. So the model lives in one `streamnb serve`, and the application may have any
number of workers, as under `gunicorn -w 4 'web_app:create_app()'` with its tickets in a database.
"""

import os
import secrets

import httpx
from flask import Flask, abort, redirect, render_template_string, request

QUEUES = ("access", "billing", "delivery")
PAGE = """<!doctype html>
<title>Help desk</title>
<form method="post" action="/tickets">
  <input name="body" size="60" required placeholder="How can we help?"> <button>Send</button>
</form>
{% for id, ticket in tickets.items() | reverse %}
<form method="post" action="/tickets/{{ id }}">
  <p>{{ ticket.body }}<br>
  <b>{{ ticket.queue or "unsorted" }}</b> ({{ ticket.why }}). It belongs in:
  {% for queue in queues %}<button name="queue" value="{{ queue }}">{{ queue }}</button>
  {% endfor %}
</form>
{% endfor %}
"""


def create_app(url="http://127.0.0.1:8000"):
    app, tickets = Flask(__name__), {}  # The dict stands in for your database.
    token = os.environ.get("STREAMNB_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    streamnb = httpx.Client(base_url=url, headers=headers, timeout=2, trust_env=False)

    def send(event):
        return streamnb.post("/events", json=event).raise_for_status().json()

    @app.get("/")
    def index():
        return render_template_string(PAGE, tickets=tickets, queues=QUEUES)

    @app.post("/tickets")
    def classify():
        identity = secrets.token_urlsafe()  # No other site can guess it, and so give feedback.
        tickets[identity] = ticket = {"body": request.form["body"], "queue": None}
        try:
            answer = send({"id": identity, "x": {"body": ticket["body"]}})
        except httpx.HTTPError:  # A ticket must not depend on the classifier.
            ticket["why"] = "the classifier is away"
        else:
            ticket["queue"] = queue = answer["prediction"]
            ticket["why"] = f"{answer['probabilities'][queue]:.0%}" if queue else "still learning"
        return redirect("/", 303)

    @app.post("/tickets/<identity>")
    def take_feedback(identity):
        ticket, queue = tickets.get(identity), request.form["queue"]
        if ticket is None or queue not in QUEUES:
            abort(404)
        # The id alone would do, if the server still has the row. A second click is learned once,
        # and a click on another queue corrects the first.
        try:
            send({"id": identity, "x": {"body": ticket["body"]}, "y": queue})
        except httpx.HTTPError:
            abort(503, "The classifier is away. It is safe to try again.")
        ticket.update(queue=queue, why="confirmed")
        return redirect("/", 303)

    return app


if __name__ == "__main__":
    create_app().run()
