"""What flows: records, corpus readers, topics, the replay producer and the alert consumer."""
