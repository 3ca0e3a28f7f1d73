"""Early alerts, for a person to review, from a stream of writings."""
