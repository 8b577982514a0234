"""The post-processor: says whose fault a run's failure was, and writes reports.

Consumes RunFinished and RunRejudged. Emits RunAttributed and ReportPublished.
"""
