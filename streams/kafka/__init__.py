"""Everything that talks to Kafka through kafka-python: topics, replay, the control topic and the alert consumer."""
