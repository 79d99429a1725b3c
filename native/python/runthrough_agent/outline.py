"""What an agent is made of, as a driver reads it."""

from dataclasses import dataclass, field
from typing import Any

from .data.plain import shown
from .reach import place


@dataclass
class Tool:
    name: str
    description: str = ""
    #: A JSON Schema.
    parameters: dict[str, Any] | None = None
    #: What the user wrote.
    function: object = None

    def to_json(self) -> dict[str, Any]:
        described = {"name": self.name, "description": self.description, "parameters": shown(self.parameters)}
        return described | {"place": place(self.function)}


@dataclass
class State:
    name: str
    tools: list[str] = field(default_factory=list)
    #: What else can be called here: handoffs, structured answers and the tools of nested agents.
    other_calls: list[str] = field(default_factory=list)
    #: The states to which the agent's own code leads.
    next: list[str] = field(default_factory=list)
    #: Those that can follow with no such edge: where the next turn starts, or what runs side by side with this one.
    followed_by: list[str] = field(default_factory=list)
    #: False if some can be known only by running it, such as an MCP server's tools or a computed route.
    lists_all_tools: bool = True
    lists_all_edges: bool = True


@dataclass
class Outline:
    #: The first is the entry.
    states: list[State] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    guardrails: list[str] = field(default_factory=list)
