"""From verdicts to intervals of belt on nozzles."""
