"""Pieces of Python for agents that run in a sandbox."""

HTTP = """
import json, os, urllib.error, urllib.request

def fetch(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(errors="replace")
    except OSError as error:
        return None, str(error)

def chat(key=None, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}], **more}
    key = key or os.environ["OPENAI_API_KEY"]
    return fetch(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, Authorization=f"Bearer {key}")
"""
