"""The entry point of each model: read, prepare, fit and label."""
