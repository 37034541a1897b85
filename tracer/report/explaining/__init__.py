"""The words, figures and page of `explain`."""
