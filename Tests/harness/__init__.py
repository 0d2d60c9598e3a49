"""What the end-to-end tests, the torture runs and the benchmark share."""
