//! Regression tests for LLM agents that follow a workflow.
