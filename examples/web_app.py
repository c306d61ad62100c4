"""A help desk that routes the tickets of two customers, and learns each one's own way.

pip install flask httpx
streamnb serve --state helpdesk --text body --tenant customer --pool --min-rows 3
python examples/web_app.py      # then open http://127.0.0.1:5000

A state has one writer. So the model lives in one `streamnb serve`, and the application may have any
number of workers, as under `gunicorn -w 4 'web_app:create_app()'` with its tickets in a database.
"""

import os
import secrets

import httpx
from flask import Flask, abort, redirect, render_template_string, request, url_for

CUSTOMERS = ("bakery", "garage")
QUEUES = ("access", "billing", "delivery")
PAGE = """<!doctype html>
<title>Help desk</title>
<p>{% for each in customers %}<a href="/{{ each }}/">{{ each }}</a> {% endfor %}
<h1>{{ customer }}</h1>
<form method="post" action="tickets">
  <input name="body" size="60" required placeholder="How can we help?"> <button>Send</button>
</form>
{% for id, ticket in tickets.items() | reverse %}
<form method="post" action="tickets/{{ id }}">
  <p>{{ ticket.body }}<br>
  <b>{{ ticket.queue or "unsorted" }}</b> ({{ ticket.why }}). It belongs in:
  {% for queue in queues %}<button name="queue" value="{{ queue }}">{{ queue }}</button>
  {% endfor %}
</form>
{% endfor %}
"""


def create_app(url="http://127.0.0.1:8000"):
    app = Flask(__name__)
    desks = {customer: {} for customer in CUSTOMERS}  # These stand in for your database.
    token = os.environ.get("STREAMNB_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    streamnb = httpx.Client(base_url=url, headers=headers, timeout=2, trust_env=False)

    def send(customer, event):
        """In your application, take the customer from the login and not from the address."""
        return (
            streamnb.post("/events", json={"tenant": customer, **event}).raise_for_status().json()
        )

    def tickets_of(customer):
        return desks[customer] if customer in desks else abort(404)

    @app.get("/")
    def home():
        return redirect(url_for("index", customer=CUSTOMERS[0]))

    @app.get("/<customer>/")
    def index(customer):
        names = {"customer": customer, "customers": CUSTOMERS, "queues": QUEUES}
        return render_template_string(PAGE, tickets=tickets_of(customer), **names)

    @app.post("/<customer>/tickets")
    def classify(customer):
        identity = secrets.token_urlsafe()  # No other site can guess it, and so give feedback.
        tickets_of(customer)[identity] = ticket = {"body": request.form["body"], "queue": None}
        try:
            answer = send(customer, {"id": identity, "x": {"body": ticket["body"]}})
        except httpx.HTTPError:  # A ticket must not depend on the classifier.
            ticket["why"] = "the classifier is away"
        else:
            ticket["queue"] = queue = answer["prediction"]
            ticket["why"] = f"{answer['probabilities'][queue]:.0%}" if queue else "still learning"
        return redirect(url_for("index", customer=customer), 303)

    @app.post("/<customer>/tickets/<identity>")
    def take_feedback(customer, identity):
        ticket, queue = tickets_of(customer).get(identity), request.form["queue"]
        if ticket is None or queue not in QUEUES:
            abort(404)
        # The id alone would do, if the server still has the row. A second click is learned once,
        # and a click on another queue corrects the first.
        try:
            send(customer, {"id": identity, "x": {"body": ticket["body"]}, "y": queue})
        except httpx.HTTPError:
            abort(503, "The classifier is away. It is safe to try again.")
        ticket.update(queue=queue, why="confirmed")
        return redirect(url_for("index", customer=customer), 303)

    return app


if __name__ == "__main__":
    create_app().run()
