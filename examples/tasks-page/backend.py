"""Stands in for your application: it serves the page, and turns its secret key into a token for one user."""

import argparse
import json
import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--api", default="http://127.0.0.1:8000/graphql", help="tasktrail's address")
parser.add_argument("--user", default="user-1", help="who counts as signed in")
parser.add_argument("--port", default=3000, type=int)
options = parser.parse_args()
key = os.environ.get("TASKTRAIL_KEY") or parser.error("set TASKTRAIL_KEY to a key from `tasktrail key create`")

MINT = "mutation ($user: String!) { createTaskToken(input: { userId: $user, canCancel: true }) { token } }"


def mint_token(user_id: str) -> str:
    body = json.dumps({"query": MINT, "variables": {"user": user_id}}).encode()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with urlopen(Request(options.api, body, headers), timeout=10) as response:
        reply = json.load(response)
    if "errors" in reply:
        raise PermissionError(reply["errors"][0]["message"])
    return reply["data"]["createTaskToken"]["token"]


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        if self.path != "/token":
            self.send_error(404)
            return
        try:
            # Take the user from your own session, never from anything the browser can choose.
            status, answer = 200, {"api": options.api, "token": mint_token(options.user)}
        except OSError as error:
            status, answer = 502, {"error": f"No token from {options.api}: {error}"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


os.chdir(Path(__file__).parent)
with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server:
    print(f"Open http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
