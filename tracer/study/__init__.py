"""A study: who takes part, the renders that it needs, where they are kept, and its outcome."""
