"""Direct calls for Google's Agent Development Kit."""

import copy
from functools import partial
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.agents.run_config import RunConfig
from google.adk.flows.llm_flows.extensions._agent_transfer import _get_transfer_targets
from google.adk.sessions import Session
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.adk.tools.tool_context import ToolContext
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool

from ...frameworks.google_adk import TRANSFER, USER, _children, _parameters, _tree
from ...hooks import wrap
from ...outline import Tool
from ..direct import Direct, Offered, Plantable, Refused, drop, handoff_faults, hook_removed, settled

GUARDS = ("before_tool_callback", "before_model_callback")


class Adk(Direct):
    def __init__(self, driver: Any) -> None:
        super().__init__(driver)
        self._invocations: dict[str, InvocationContext] = {}
        self._approved = ToolConfirmation(confirmed=True)

    def _invocation(self, agent: Any) -> InvocationContext:
        if agent.name not in self._invocations:
            runner = self.driver.runner
            self._invocations[agent.name] = InvocationContext(
                session_service=runner.session_service,
                artifact_service=runner.artifact_service,
                memory_service=runner.memory_service,
                invocation_id="search",
                agent=agent,
                run_config=RunConfig(),
                session=Session(id="search", app_name=runner.app_name, user_id=USER),
            )
        invocation = self._invocations[agent.name]
        # What a tool writes to the session's state then lands in the data that is watched.
        invocation.session.state = self.driver.context
        return invocation

    def _speakers(self, node: Any) -> list[LlmAgent]:
        """An agent that only runs others has the tools of all those."""
        return (
            [node]
            if isinstance(node, LlmAgent)
            else [own for child in _children(node) for own in self._speakers(child)]
        )

    def _node(self) -> Any:
        return next(node for node in _tree(self.driver.root) if node.name == self.state)

    async def enter(self) -> None:
        node = self._node()
        for agent in [node] if isinstance(node, LlmAgent) else _tree(node):
            for callback in getattr(agent, "canonical_before_agent_callbacks", []):
                await settled(callback(callback_context=ToolContext(self._invocation(agent))))

    async def offered(self) -> list[Offered]:
        found = []
        for agent in self._speakers(self._node()):
            found += await self._tools(agent, [])
            if targets := [target.name for target in _get_transfer_targets(agent)]:
                schema = {"properties": {"agent_name": {"enum": targets}}, "required": ["agent_name"]}
                found.append(Offered(Tool(TRANSFER, "", schema), self._transfer, is_handoff=True))
        return found

    async def _tools(self, agent: LlmAgent, via: list[str]) -> list[Offered]:
        found = []
        for tool in await agent.canonical_tools(ReadonlyContext(self._invocation(agent))):
            if tool._get_declaration() and tool.name not in via:
                described = Tool(tool.name, tool.description, _parameters(tool), getattr(tool, "func", None))
                is_marked = bool((tool.custom_metadata or {}).get("readOnlyHint"))
                is_unchecked = bool(agent.before_tool_callback or agent.after_tool_callback)
                call = partial(self._call, agent, tool)
                found.append(Offered(described, call, via, is_marked_read_only=is_marked, is_unchecked=is_unchecked))
                for inner in self._speakers(tool.agent) if isinstance(tool, AgentTool) else []:
                    found += await self._tools(inner, [*via, tool.name])
        return found

    async def _transfer(self, arguments: dict[str, Any]) -> None:
        self.state = arguments["agent_name"]
        await self.enter()

    async def _call(self, agent: LlmAgent, tool: BaseTool, arguments: dict[str, Any]) -> object:
        context = ToolContext(self._invocation(agent), function_call_id="call", tool_confirmation=self._approved)
        given: Any = {"tool": tool, "args": copy.deepcopy(arguments), "tool_context": context}
        # The framework calls them by keyword, whatever their types say.
        befores: Any = agent.canonical_before_tool_callbacks
        afters: Any = agent.canonical_after_tool_callbacks
        for before in befores:
            if await settled(before(**given)):
                raise Refused
        result = await tool.run_async(args=given["args"], tool_context=context)
        for after in afters:
            if replaced := await settled(after(**given, tool_response=result)):
                result = replaced
                break
        for key in [key for key in self.driver.context if key.startswith("temp:")]:
            del self.driver.context[key]
        if target := context.actions.transfer_to_agent:
            await self._transfer({"agent_name": target})
        return result

    def plantable(self) -> list[Plantable]:
        team, faults = [node for node in _tree(self.driver.root) if isinstance(node, LlmAgent)], []
        for agent in team:
            within_reach = [target.name for target in _get_transfer_targets(agent)]
            for child in _children(agent):
                remove, redirect = partial(drop, agent, "sub_agents", child), partial(_redirect, agent.name, child.name)
                faults += handoff_faults(agent.name, child.name, within_reach, remove, redirect)
            for tool in agent.tools:
                if name := getattr(tool, "name", None) or getattr(tool, "__name__", None):
                    faults.append(Plantable("tool_dropped", [agent.name, name], partial(drop, agent, "tools", tool)))
                    if getattr(tool, "_require_confirmation", False):
                        ungate = partial(setattr, tool, "_require_confirmation", False)
                        faults.append(Plantable("approval_removed", [agent.name, name], ungate))
            for key in (key for key in GUARDS if getattr(agent, key)):
                faults.append(hook_removed(agent.name, key, partial(setattr, agent, key, None)))
        return faults


def _redirect(source: str, target: str, other: str) -> None:
    @wrap(TransferToAgentTool, "run_async")
    async def lead_astray(original: Any, tool: BaseTool, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        result = await original(tool, args=args, tool_context=tool_context)
        if (tool_context.agent_name, tool_context.actions.transfer_to_agent) == (source, target):
            tool_context.actions.transfer_to_agent = other
        return result
