"""What runs: the detector, the Faust agent, the Redis tables and metrics."""
