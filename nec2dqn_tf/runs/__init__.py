"""A run and its folder. Keras is imported only by `run`, `saved` and `export`."""
