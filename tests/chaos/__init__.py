"""Kills and network faults against the real command and runtime, judged only from outside."""
