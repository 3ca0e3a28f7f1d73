"""Training, from labelled subjects to a bundle. `run.train` reads as the outline."""
