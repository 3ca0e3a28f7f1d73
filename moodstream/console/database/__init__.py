"""The console's tables. They are a stored format: every change needs a migration."""
