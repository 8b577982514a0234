"""An MCP server, over standard input and output, for the helpdesk at HELPDESK_URL."""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any

NUMBER = {"type": "integer"}
TOOLS = [
    {"name": "list_tickets", "description": "List all tickets.", "inputSchema": {"type": "object", "properties": {}}},
    {
        "name": "merge_ticket",
        "description": "Close a ticket as a duplicate of another, which stays open.",
        "inputSchema": {
            "type": "object",
            "properties": {"ticket": NUMBER, "into": NUMBER},
            "required": ["ticket", "into"],
        },
    },
]


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    path, body = ("/tickets", None) if name == "list_tickets" else ("/merge", json.dumps(arguments).encode())
    try:
        answer = urllib.request.urlopen(os.environ["HELPDESK_URL"] + path, body)
    except urllib.error.HTTPError as error:
        answer = error
    return {"content": [{"type": "text", "text": answer.read().decode()}], "isError": answer.status != 200}


for line in sys.stdin:
    asked = json.loads(line)
    method, given = asked.get("method"), asked.get("params", {})
    reply: dict[str, Any] = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        about = {"name": "helpdesk", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    elif method == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    elif method == "tools/call":
        reply = {"result": call(given["name"], given.get("arguments", {}))}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
