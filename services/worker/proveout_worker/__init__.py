"""The worker: takes a queued run through its sandbox, its agent and its checks.

Consumes RunQueued, and waits for TurnJudged and RunFinished. Asks the gateway for a session and a HAR.
Emits RunStarted, SetupFinished, TurnFinished, CheckExecuted, EvidenceSealed and RunFinished.
"""
