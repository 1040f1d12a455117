"""The Gate, and the jobs that carry out what it decides."""
