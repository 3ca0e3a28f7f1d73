"""What Redis holds. `store.Store` is the only code that talks to it."""
