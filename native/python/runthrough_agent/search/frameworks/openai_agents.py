"""Direct calls for the OpenAI Agents SDK."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import agents
from agents import Agent, FunctionTool, Handoff, RunContextWrapper
from agents.run_internal.turn_preparation import get_handoffs
from agents.tool_context import ToolContext

from ...frameworks.openai_agents import _as_handoff, _describe, _run_by, _team
from ...outline import Tool
from ..direct import Direct, Offered, Plantable, Refused, drop, handoff_faults, unhooked


class AgentsSdk(Direct):
    def _agent(self) -> Agent[Any]:
        return next(agent for agent in _team(self.driver.agent) if agent.name == self.state)

    async def offered(self) -> list[Offered]:
        agent = self._agent()
        handoffs = await get_handoffs(agent, RunContextWrapper(self.driver.context))
        return await self._tools(agent, []) + [self._handoff(edge) for edge in handoffs]

    async def _tools(self, agent: Agent[Any], via: list[str]) -> list[Offered]:
        found = []
        for tool in await unhooked(Agent.get_all_tools)(agent, RunContextWrapper(self.driver.context)):
            if isinstance(tool, FunctionTool) and tool.name not in via:
                handles = getattr(tool, "_failure_error_function", None) or tool._use_default_failure_error_function
                offered = Offered(_describe(tool), partial(self._call, agent, tool), via)
                found.append(replace(offered, handles=lambda _, handles=handles: bool(handles)))  # type: ignore[misc]
                for inner in _run_by(tool):
                    found += await self._tools(inner, [*via, tool.name])
        return found

    async def _call(self, agent: Agent[Any], tool: FunctionTool, arguments: dict[str, Any]) -> object:
        text = json.dumps(arguments)
        context = ToolContext(
            self.driver.context, tool_name=tool.name, tool_call_id="call", tool_arguments=text, agent=agent
        )
        for guardrail in tool.tool_input_guardrails or []:
            verdict = await unhooked(type(guardrail).run)(guardrail, agents.ToolInputGuardrailData(context, agent))
            if verdict.behavior["type"] != "allow":
                raise Refused
        try:
            # The SDK's own invoker turns an exception into text.
            return await unhooked(getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool))(context, text)
        except agents.ModelBehaviorError as error:
            raise Refused from error

    def _handoff(self, edge: Handoff[Any, Any]) -> Offered:
        async def run(arguments: dict[str, Any]) -> object:
            try:
                target = await edge.on_invoke_handoff(RunContextWrapper(self.driver.context), json.dumps(arguments))
            except agents.ModelBehaviorError as error:
                raise Refused from error
            self.state = target.name
            return {"assistant": target.name}

        return Offered(Tool(edge.tool_name, edge.tool_description, edge.input_json_schema), run, is_handoff=True)

    def plantable(self) -> list[Plantable]:
        team, faults = {agent.name: agent for agent in _team(self.driver.agent)}, []
        for agent in team.values():
            for edge in agent.handoffs:
                remove, redirect = partial(drop, agent, "handoffs", edge), partial(_redirect, agent, edge, team)
                faults += handoff_faults(agent.name, _as_handoff(edge).agent_name, list(team), remove, redirect)
            guarded: list[tuple[Any, str]] = [(agent, "input_guardrails"), (agent, "output_guardrails")]
            for tool in agent.tools:
                names = [agent.name, tool.name]
                faults.append(Plantable("tool_dropped", names, partial(drop, agent, "tools", tool)))
                if getattr(tool, "needs_approval", False):
                    faults.append(Plantable("approval_removed", names, partial(setattr, tool, "needs_approval", False)))
                guarded += [(tool, "tool_input_guardrails"), (tool, "tool_output_guardrails")]
            for holder, key in guarded:
                for guardrail in getattr(holder, key, None) or []:
                    names = [holder.name, guardrail.get_name()]
                    faults.append(Plantable("guardrail_removed", names, partial(drop, holder, key, guardrail)))
        return faults


def _redirect(agent: Agent[Any], edge: Any, team: dict[str, Agent[Any]], other: str) -> None:
    async def lead_astray(context: Any, arguments: str) -> Agent[Any]:
        return team[other]

    astray = replace(_as_handoff(edge), on_invoke_handoff=lead_astray)
    agent.handoffs = [astray if own is edge else own for own in agent.handoffs]
