"""Timings of the installed command and the real runtime. docs/performance.md has the method."""
