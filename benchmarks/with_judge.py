"""Runs a command beside a chat-completions endpoint that passes everything at once, in either tool's own form."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERDICT = {"criterion": "greets", "reason": "ok", "passed": True, "evidence": [{"file": "out.txt", "quote": "hello"}]}


class Judge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        asked = self.rfile.read(int(self.headers["content-length"]))
        text = json.dumps({"verdicts": [VERDICT]}) if b"submit_verdicts" in asked else "GRADE: C"
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        body = json.dumps({"id": "1", "created": 0, "model": "m", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {"JUDGE_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "JUDGE_API_KEY": "dummy-key"}
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | settings, check=False).returncode)
