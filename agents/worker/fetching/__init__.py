"""Taking batches from the writings topic, starting at the positions in Redis."""
