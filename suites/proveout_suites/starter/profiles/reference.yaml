# Proveout's own small agent, for any OpenAI-compatible model. Needs OPENAI_API_KEY.
agent: reference
model: gpt-5.4-mini

# For another endpoint:
# provider: {base_url: "http://127.0.0.1:8000/v1", key_env: MY_KEY}
