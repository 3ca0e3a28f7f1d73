"""The stream's baselines, which `stream.py` starts with KIND BROKERS TOPIC WRITINGS, and REDIS in the environment.

They do far less than the worker: they decode the JSON, take a keyword's presence as the mood, keep the last five
moods and a count for each subject, and send an alert. They keep no ids, series, positions or outbox. Each prints
its rate over the last nine tenths of the topic.
"""

import asyncio
import json
import os
import sys
import tempfile
import time

KIND, BROKERS, TOPIC, WRITINGS = sys.argv[1:]
clock = {"count": 0}


def step(state, writing):
    window = [*state.get("window", [])[-4:], float("thunder" in writing["text"])]
    return {"window": window, "seen": state.get("seen", 0) + 1}, window[-1] > 0


def done(count=1):
    clock["count"] += count
    if clock["count"] >= int(WRITINGS) // 10:
        clock.setdefault("start", (clock["count"], time.perf_counter()))
    if clock["count"] >= int(WRITINGS):
        count, started = clock["start"]
        os.write(1, b"%f\n" % ((clock["count"] - count) / (time.perf_counter() - started)))
        os._exit(0)


async def run_faust():
    import faust
    from redis.asyncio import Redis

    redis = Redis.from_url(os.environ["REDIS"])
    app = faust.App(
        f"{TOPIC}.{KIND}",
        broker=f"kafka://{BROKERS}",
        web_enabled=False,
        datadir=tempfile.mkdtemp(dir="."),
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=100_000,
    )
    alerts = app.topic(TOPIC.replace("writings", "scores"))

    async def per_event(stream):
        async for value in stream:
            writing = json.loads(value)
            key = f"{app.conf.id}:{writing['subject']}"
            state, alert = step(json.loads(await redis.get(key) or "{}"), writing)
            await redis.set(key, json.dumps(state))
            if alert:
                await alerts.send(value=key.encode())
            done()

    async def batched(stream):
        async for events in stream.noack().noack_take(2000, within=0.05):
            writings = [json.loads(event.value) for event in events]
            keys = [f"{app.conf.id}:{writing['subject']}" for writing in writings]
            states = {key: json.loads(state or "{}") for key, state in zip(keys, await redis.mget(keys), strict=True)}
            for key, writing in zip(keys, writings, strict=True):
                states[key], alert = step(states[key], writing)
                if alert:
                    await alerts.send(value=key.encode())
            await redis.mset({key: json.dumps(state) for key, state in states.items()})
            for event in events:
                await stream.ack(event)
            done(len(events))

    app.agent(app.topic(TOPIC))(per_event if KIND == "per-event" else batched)
    await app.start()
    await app.wait_until_stopped()


def run_quix():
    from quixstreams import Application

    app = Application(BROKERS, consumer_group=f"{TOPIC}.quix", auto_offset_reset="earliest", loglevel="ERROR")

    def alerting(writing, store):
        state, alert = step(store.get("state", {}), writing)
        store.set("state", state)
        done()
        return alert

    frame = app.dataframe(app.topic(TOPIC)).filter(alerting, stateful=True)
    frame.apply(lambda writing: writing["subject"]).to_topic(app.topic(TOPIC.replace("writings", "scores")))
    app.run()


if __name__ == "__main__":
    run_quix() if KIND == "quix" else asyncio.run(run_faust())
