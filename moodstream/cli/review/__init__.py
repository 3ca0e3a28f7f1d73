"""The commands of those who look at alerts: following them, the console, one subject, and verdicts."""
