"""The gateway: a sandbox's only way out. It holds the real key, enforces `network`, and records.

Opens sessions for the worker and the judge, asks the token manager for keys, and closes a run's on RunFinished.
Emits ExchangeRecorded, JudgeExchangeRecorded, HarCaptured and ReplayDiffered; at the spend cap, SpendCapReached and
CancelRequested.
"""
