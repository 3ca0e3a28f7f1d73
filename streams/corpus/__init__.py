"""Reading writings and labels from files. `corpus.read_corpus` is the way in."""
