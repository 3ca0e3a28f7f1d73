"""Records with keys: JSON, Parquet and rows in memory."""
