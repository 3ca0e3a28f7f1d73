"""A loopback server that speaks the eRisk lab's protocol, and misbehaves where it is told to."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import unquote

from tests.bundles import MARKERS

TOKEN = "s3cret+t0ken"


class LabServer(ThreadingHTTPServer):
    """`faults` maps (round, run) to a fault or a function, used once. The run of a GET is None.

    `received` lists (round, run, answers) for every submission that counted. A GET in the other `protocol` gets
    the status `otherwise`, and an empty list.
    """

    def __init__(self, histories, runs, faults=(), protocol="getwritings", otherwise=403):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.histories, self.runs, self.faults = histories, runs, dict(faults)
        self.protocol, self.otherwise = protocol, otherwise
        self.round, self.received, self.lock = 0, [], Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/task"

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of the tests."""

    def writings(self):
        return [
            {
                "id": index,
                "number": self.round,
                "nick": subject,
                "redditor": index,
                "title": history[self.round].title,
                "content": history[self.round].text,
                "date": f"{history[self.round].time:%Y-%m-%dT%H:%M:%S}.000+0000",
            }
            for index, (subject, history) in enumerate(self.histories.items())
            if self.round < len(history)
        ]

    def discussions(self):
        """In odd rounds someone else opens the thread, with an alarming title, and the subject comments twice."""
        threads = []
        for one in self.writings():
            own = {"author": one["nick"], "date": one["date"], "body": one["content"]}
            other = {"author": "another", "date": "2019-01-01T00:00:00.000+00:00", "body": MARKERS["depression"]}
            if self.round % 2:
                thread = other | {"title": MARKERS["depression"], "comments": [own, other, own | {"body": "[deleted]"}]}
            else:
                thread = own | {"title": one["title"], "comments": [other]}
            threads.append(thread | {"number": self.round, "targetSubject": one["nick"]})
        return threads

    def count(self, run, answers):
        with self.lock:
            self.received.append((self.round, run, answers))
            if len({run for number, run, _ in self.received if number == self.round}) == self.runs:
                self.round += 1


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if unquote(self.path) != f"/task/{self.server.protocol}/{TOKEN}":
            return self.reply(self.server.otherwise)
        fault = self.server.faults.pop((self.server.round, None), None)
        if fault != "lose reply":
            self.reply(
                503 if fault == "busy" else 200, getattr(self.server, self.server.protocol.removeprefix("get"))()
            )
        return None

    def do_POST(self):
        path, _, run = unquote(self.path).rpartition("/")
        answers = json.loads(self.rfile.read(int(self.headers["content-length"])))
        complete = sorted(answer["nick"] for answer in answers) == sorted(self.server.histories)
        if path != f"/task/submit/{TOKEN}" or int(run) >= self.server.runs or not complete:
            return self.reply(400)
        fault = self.server.faults.pop((self.server.round, int(run)), None)
        if fault == "count late":
            time.sleep(0.8)
        if fault not in ("lose request", "busy"):
            self.server.count(int(run), answers)
        if callable(fault):
            fault()
        elif fault not in ("lose request", "lose reply"):
            self.reply({"busy": 503, "count and fail": 500}.get(fault, 200))
        return None

    def reply(self, status, body=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
