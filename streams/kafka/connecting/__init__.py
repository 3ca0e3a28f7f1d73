"""What lies under the clients: finding brokers that answer, OAuth tokens, and repairs to kafka-python."""
