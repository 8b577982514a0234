"""Things for agents that run in a sandbox."""

import io
import zipfile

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


def wheel(more_files=None):
    """`greeting` 1, which prints hello when it is imported."""
    files = {
        "greeting.py": "print('hello')",
        "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
        "greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in (files | (more_files or {})).items():
            archive.writestr(name, text)
    return content.getvalue()
