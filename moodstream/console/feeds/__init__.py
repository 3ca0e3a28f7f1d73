"""Kafka's topics into the console's database."""
