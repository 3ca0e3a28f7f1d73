"""The recipe of the built-in bundle. See docs/model-card.md."""
