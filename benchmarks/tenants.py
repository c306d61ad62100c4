"""What tenants gain and cost. Name the parts to run, or none for all."""

import copy
import json
import random
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean

import psutil
from common import (
    MORE_STREAMS,
    SHUFFLED,
    TABLES,
    TEXTS,
    Contender,
    hits,
    kinds_of,
    per_event,
    percent,
    read,
    report,
    test_then_train,
    typed,
)

from streamnb import AdaptiveNB, MixedNB, MultiLabelNB, Tokenizer
from streamnb.consume import Handler

EVENTS = 100_000
TAGGED = ("cooking", "goemotions")


def shuffled(name, limit):
    stream = typed(name)
    random.Random(0).shuffle(stream)
    return stream[:limit]


def tagged(name, limit):
    return [(x, set(y.split("|"))) for x, y in read(name, dict, limit)]


def rank_then_train(model, stream):
    for x, y in stream:
        model.rank_one(x)
        model.learn_one(x, y)


def start_of(name, limit, **options):
    """A stream, a new model of the kind that it needs, and the loop over its rows."""
    stream = (tagged if name in TAGGED else shuffled)(name, limit)
    model = (MultiLabelNB if name in TAGGED else AdaptiveNB)(kinds=kinds_of(stream), **options)
    return stream, model, rank_then_train if name in TAGGED else test_then_train


def owned(stream, tenants):
    return [({**x, "tenant": f"t{i % tenants}"}, y) for i, (x, y) in enumerate(stream)]


def accuracy(model, stream, tenant):
    return percent([model.predict_one({**x, "tenant": tenant}) == y for x, y in stream])


def raters():
    stream = read("raters", dict)
    report("Raters", "Live accuracy")
    for name, options in {
        "shared model alone": {"kinds": {"tenant": "ignore", "text": "text"}},
        "a tenant feature": {"kinds": {"text": "text"}},
        "tenants, with pool": {"kinds": {"text": "text"}, "tenant": "tenant", "pool": True},
    }.items():
        report(name, f"{percent(hits(AdaptiveNB(**options), stream)):.1f}")


def corrections():
    report("Stream", "Corrected, %", "Points lost on other rows", "Lost to 500 contrary labels")
    for name in ("sms", "banking77", "reviews", "nsmc", "adult"):
        stream, chance = shuffled(name, 5500), random.Random(0)
        model = AdaptiveNB(kinds=kinds_of(stream), tenant="tenant")
        hits(model, stream[:4000])
        test, spare = stream[4000:5000], stream[5000:]
        before, corrected, lost = accuracy(model, test, None), [], []
        for tenant, (x, _) in enumerate(spare[:20]):
            label = chance.choice([y for y in model.classes_ if y != model.predict_one(x)])
            model.learn_one({**x, "tenant": tenant}, label)
            corrected.append(model.predict_one({**x, "tenant": tenant}) == label)
            lost.append(before - accuracy(model, test, tenant))
        model.pool = True
        labels = model.classes_
        hits(model, [({**x, "tenant": "odd"}, labels[labels.index(y) - 1]) for x, y in spare])
        cost = before - accuracy(model, test, None)
        report(name, f"{percent(corrected):.0f}", f"{sum(lost) / len(lost):.2f}", f"{cost:.1f}")


def both_alone(stream):
    tenant = hits(AdaptiveNB(kinds=kinds_of(stream), tenant="tenant"), owned(stream, 1))
    return percent(tenant), percent(hits(MixedNB(kinds=kinds_of(stream)), stream))


def live_f1(model, stream):
    right = listed = 0
    for x, y in stream:
        chosen = {label for label, applies in model.predict_one(x).items() if applies}
        right, listed = right + len(chosen & y), listed + len(chosen) + len(y)
        model.learn_one(x, y)
    return 200 * right / listed


def alone():
    report("No shared model", "A tenant", "A MixedNB of its own", "Points ahead over 100 rows")
    for name in (*TEXTS, *TABLES, *MORE_STREAMS, *SHUFFLED):
        stream = shuffled(name, 4000)
        tenant, own = both_alone(stream[:2000])
        early = [both_alone(stream[i : i + 100]) for i in range(0, len(stream), 100)]
        report(name, f"{tenant:.1f}", f"{own:.1f}", f"{fmean(a - b for a, b in early):.1f}")
    report("Micro F1", "A tenant", "A MultiLabelNB of its own")
    for name in TAGGED:
        stream = tagged(name, 2000)
        tenant = live_f1(MultiLabelNB(kinds=kinds_of(stream), tenant="tenant"), owned(stream, 1))
        report(
            name, f"{tenant:.1f}", f"{live_f1(MultiLabelNB(kinds=kinds_of(stream)), stream):.1f}"
        )


def size():
    report("Stream", "Rows a tenant", "Distinct words", "Bytes a tenant", "Of 1 kB + 100 B a word")
    for name in ("sms", "banking77", *TAGGED):
        stream, shared, run = start_of(name, 5000, tenant="tenant")
        run(shared, stream[:3000])
        for count in (2000, 20, 2):
            model, rows, words = copy.deepcopy(shared), owned(stream[3000:], count), set()
            for x, _ in rows:
                model.predict_one(x)
                words.update((x["tenant"], word) for word in Tokenizer()(x["text"]))
            tracemalloc.start()
            run(model, rows)
            held = tracemalloc.get_traced_memory()[0]
            for tenant in model.tenants_:
                model.drop_tenant(tenant)
            used = (held - tracemalloc.get_traced_memory()[0]) / count
            tracemalloc.stop()
            each = len(words) / count
            share = used / (1000 + 100 * each)
            report(name, len(rows) // count, round(each), round(used), f"{share:.2f}")


def speed():
    report("Stream", "µs an event", "With 100 tenants, times that", "And with pool")
    for name in ("sms", "banking77", "reviews", "adult", "weather", *TAGGED):
        stream, shared, run = start_of(name, 5500)
        run(shared, stream[:2500])

        def contender(rows, shared=shared, run=run, **options):
            return Contender(lambda: shared.clone(options, include_attributes=True), rows, run)

        rows = owned(stream[2500:], 100)
        plain, apart, pooled = per_event(
            contender(stream[2500:]),
            contender(rows, tenant="tenant"),
            contender(rows, tenant="tenant", pool=True),
        )
        report(name, f"{plain * 1e6:.0f}", f"{apart / plain:.2f}", f"{pooled / plain:.2f}")


def events(stream, tenants, start, stop):
    for i in range(start, stop):
        x, y = stream[i % len(stream)]
        owner = {"tenant": f"t{i * 7919 % tenants}"} if tenants else {}
        yield json.dumps({**owner, "id": i, "x": x, "y": y}).encode()


def handle_all(handler, payloads):
    """The longest pause of a sync."""
    longest = 0
    for i, payload in enumerate(payloads, 1):
        handler.handle(payload)
        if i % 1000 == 0:
            began = time.perf_counter()
            handler.sync()
            longest = max(longest, time.perf_counter() - began)
    return longest


def consumer_of(tenants, pool):
    """It runs in a process of its own, so that its memory can be told."""
    stream = shuffled("sms", None)
    model = AdaptiveNB(kinds=kinds_of(stream), tenant="tenant" if tenants else None, pool=pool)
    hits(model, stream[:3000])
    with tempfile.TemporaryDirectory() as folder:
        with Handler.open(folder, model) as handler:
            handle_all(handler, events(stream, tenants, 0, 2 * EVENTS))
            payloads = list(events(stream, tenants, 2 * EVENTS, 3 * EVENTS))
            began = time.process_time()
            pause = handle_all(handler, payloads)
            each = (time.process_time() - began) / EVENTS
            memory = psutil.Process().memory_info().rss
        began = time.process_time()
        with Handler.open(folder, model):
            return each, memory, pause, time.process_time() - began


def consumer():
    report("Tenants", "CPU an event, times that without", "Memory", "Longest sync", "Restart, CPU")
    plain = None
    for tenants, pool in ((0, 0), (1000, 0), (1000, 1), (100_000, 0), (300_000, 0)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            each, memory, pause, restart = process.submit(consumer_of, tenants, pool).result()
        plain = plain or each
        figures = f"{memory / 1e6:.0f} MB", f"{pause * 1e3:.0f} ms", f"{restart:.1f} s"
        report(f"{tenants:,}{', with pool' * pool}", f"{each / plain:.2f}", *figures)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (raters, corrections, alone, size, speed, consumer)}
    for part in sys.argv[1:] or parts:
        parts[part]()
