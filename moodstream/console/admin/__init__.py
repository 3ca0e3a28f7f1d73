"""A manager's work, apart from its pages: accounts, figures, exports and erasure."""
