"""The detector: windows, deciding and alerting. It knows neither Kafka nor Redis."""
