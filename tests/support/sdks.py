"""Agents on the providers' own SDKs. Each runs the model's shell calls and prints its last words."""

SHELL = """
import json, os, subprocess
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout
"""

CHAT = """
import openai
client, history = openai.OpenAI(), [{"role": "user", "content": "hi"}]
tool = {"type": "function", "function": {"name": "shell", "parameters": SCHEMA}}
asked = {"model": "m", "messages": history, "tools": [tool]}
while True:
    if len(history) % 4 == 1:
        with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
            message = stream.until_done().current_completion_snapshot.choices[0].message
    else:
        message = client.chat.completions.create(**asked).choices[0].message
    history.append({"role": "assistant"})
    for call in message.tool_calls or ():
        result = shell(**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    if not message.tool_calls:
        break
print(message.content)
"""

MESSAGES = """
import anthropic
client, history = anthropic.Anthropic(), [{"role": "user", "content": "hi"}]
asked = {"model": "m", "max_tokens": 9, "messages": history, "tools": [{"name": "shell", "input_schema": SCHEMA}]}
while True:
    if len(history) % 4 == 1:
        with client.messages.stream(**asked) as stream:
            message = stream.get_final_message()
    else:
        message = client.messages.create(**asked)
    calls = [block for block in message.content if block.type == "tool_use"]
    if not calls:
        break
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": shell(**call.input)} for call in calls]
    history += [{"role": "assistant", "content": "..."}, {"role": "user", "content": results}]
print(message.content[0].text)
"""

_RESPONSES = """
import openai
client = openai.OpenAI()
asked = {"model": "m", "input": "hi", "tools": [{"type": "function", "name": "shell", "parameters": SCHEMA}]}
%s
while True:
    response = ask()
    calls = [item for item in response.output if item.type == "function_call"]
    if not calls:
        break
    asked["previous_response_id"] = response.id
    asked["input"] = [
        {"type": "function_call_output", "call_id": call.call_id, "output": shell(**json.loads(call.arguments))}
        for call in calls
    ]
print(response.output_text)
"""

RESPONSES = (
    _RESPONSES
    % """
def ask():
    if "previous_response_id" in asked:
        return client.responses.create(**asked)
    with client.responses.stream(**asked) as stream:
        return stream.get_final_response()
"""
)

SOCKET = (
    _RESPONSES
    % """
connection = client.responses.connect().enter()
def ask(**more):
    connection.send({"type": "response.create", **asked, **more})
    event = next(event for event in connection if event.type in ("response.completed", "error"))
    return ask(**more) if event.type == "error" and event.status == 429 else event.response
asked["previous_response_id"] = ask(generate=False).id
"""
)

# With BY_PROXY it has no base URL, so it asks the proxy for Google's own address.
GEMINI = """
if os.environ.get("BY_PROXY"):
    del os.environ["GOOGLE_GEMINI_BASE_URL"]
from google import genai
client, history = genai.Client(), [{"role": "user", "parts": [{"text": "hi"}]}]
tool = {"function_declarations": [{"name": "shell", "parameters_json_schema": SCHEMA}]}
asked = {"model": "m", "config": {"tools": [tool]}}
while True:
    if len(history) % 4 == 1:
        chunks = list(client.models.generate_content_stream(contents=history, **asked))
    else:
        chunks = [client.models.generate_content(contents=history, **asked)]
    calls = [call for chunk in chunks for call in chunk.function_calls or ()]
    if not calls:
        break
    results = [{"function_response": {"name": call.name, "response": {"output": shell(**call.args)}}} for call in calls]
    history += [chunks[-1].candidates[0].content, {"role": "user", "parts": results}]
print("".join(chunk.text for chunk in chunks))
"""

SDKS = {
    "chat": ("openai", SHELL + CHAT),
    "messages": ("anthropic", SHELL + MESSAGES),
    "responses": ("openai", SHELL + RESPONSES),
    "websocket": ("openai", SHELL + SOCKET),
    "gemini": ("gemini", SHELL + GEMINI),
}
