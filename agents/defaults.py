"""The settings' defaults. They are apart from `settings` so that `--help` shows them without importing that."""

from pathlib import Path

DEFAULT_HOME = Path.home() / ".local" / "share" / "moodstream"
DEFAULT_REDIS = "redis://127.0.0.1:6379/0"
EXPIRY_DAYS = 180
SHARDS = 12
LARGEST_BATCH = 4096
GIVE_UP_SECONDS = 600
METRICS_HOST = "127.0.0.1"
METRICS_PORTS = range(9464, 9480)
CONSOLE_PORT = 8470
