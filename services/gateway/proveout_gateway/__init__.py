"""The gateway: a sandbox's only way out. It holds the real key, enforces `network`, and records.

Answers the worker's OpenSession and CaptureHar, asks the token manager for keys, and closes a session on RunFinished.
Emits ExchangeRecorded, HarCaptured and ReplayDiffered; at the spend cap, SpendCapReached and CancelRequested.
"""
