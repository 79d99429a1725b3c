"""Regression tests for LLM agents that follow a workflow."""

from ._run import Results, RunthroughError, run
from ._serve import Answer, Turn, serve

__all__ = ["Answer", "Results", "RunthroughError", "Turn", "run", "serve"]
