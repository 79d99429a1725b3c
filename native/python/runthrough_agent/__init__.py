"""Runthrough's side of a Python agent's process. It says what it saw, and judges nothing."""
