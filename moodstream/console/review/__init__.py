"""A reviewer's work, apart from its pages: cases, claims, verdicts, and the words and moods behind a case."""
