"""The scheduler: turns requests into runs, and ends the runs that nobody else will.

Consumes SubmissionAccepted, RetryRequested, SubmissionResumed, CancelRequested and SpendCapReached.
Emits RequestSubmitted, RunQueued, and RunFinished for runs that were cancelled or lost.
"""
