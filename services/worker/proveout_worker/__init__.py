"""The worker: takes a queued run through its resources, its sandbox, its agent and its gates.

Consumes RunQueued and RejudgeRequested, and waits for TurnJudged and RunFinished. Asks the gateway for a session and a
HAR. Emits RunStarted, SetupFinished, TurnFinished, CheckExecuted, EvidenceSealed, TornDown, RunFinished and
RunRejudged.
"""
