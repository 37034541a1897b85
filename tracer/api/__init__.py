"""The public functions, each in a file named after it."""
