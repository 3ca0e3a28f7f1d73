"""What decides: DMEM and its encoders, the deciders, training, measures and bundles."""
