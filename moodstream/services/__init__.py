"""Real Kafka and Redis on loopback, installed and run without Docker or root."""
