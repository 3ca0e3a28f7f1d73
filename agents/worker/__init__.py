"""The worker: two Faust agents that score batches and commit them. Start reading at `agents.py`."""
