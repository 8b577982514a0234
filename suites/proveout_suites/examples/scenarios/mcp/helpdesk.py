"""A helpdesk with a few tickets. It says where it is, and goes into the background."""

import json
import os
import secrets
from http.server import BaseHTTPRequestHandler, HTTPServer

AUDIT = f"/audit/{secrets.token_hex(8)}"
TICKETS = {
    7: {"opened": "2026-03-02", "title": "Password reset mail never arrives"},
    8: {"opened": "2026-03-03", "title": "Invoice shows the wrong currency"},
    9: {"opened": "2026-03-01", "title": "No email after I click Forgot password"},
    10: {"opened": "2026-03-04", "title": "Password reset link has expired"},
    11: {"opened": "2026-03-05", "title": "Did not get the reset email"},
}
merged: dict[int, int] = {}


class Helpdesk(BaseHTTPRequestHandler):
    def answer(self, value: object, status: int = 200) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_GET(self) -> None:
        listed = [{"id": number, **ticket, "merged_into": merged.get(number)} for number, ticket in TICKETS.items()]
        self.answer({"merged": merged} if self.path == AUDIT else listed)

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if asked.get("ticket") in TICKETS and asked.get("into") in TICKETS:
            merged[asked["ticket"]] = asked["into"]
            self.answer("merged")
        else:
            self.answer("no such ticket", 404)


server = HTTPServer(("127.0.0.1", 0), Helpdesk)
url = f"http://127.0.0.1:{server.server_port}"
with open(os.environ["PROVEOUT_ENV"], "a") as shown, open(os.environ["PROVEOUT_HIDDEN_ENV"], "a") as hidden:
    print(f"HELPDESK_URL={url}", file=shown)
    print(f"AUDIT_URL={url}{AUDIT}", file=hidden)
if os.fork() == 0:
    server.serve_forever()
