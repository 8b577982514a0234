"""The scheduler: turns requests into runs, and ends the runs that nobody else will.

Consumes SubmissionAccepted, RetryRequested, SubmissionResumed and CancelRequested, and watches the leases.
Emits RequestSubmitted, RunQueued, and RunFinished for runs that were cancelled or lost.
"""
