"""The time limits that keep valves closed. They are not settings."""

QUIET_S = 0.075
"""The valves close when the main process has said nothing for this long."""

STALE_S = 0.2
"""The valves close when the newest evidence of belt motion is this old."""

PAUSE_S = 2.0
"""After a pause this long, firing resumes only after a new warning."""
