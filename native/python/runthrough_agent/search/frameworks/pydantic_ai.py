"""Direct calls for Pydantic AI."""

from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic_ai import Agent, RunContext, RunUsage
from pydantic_ai.exceptions import CallDeferred, ModelRetry, ToolFailed
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets.function import FunctionToolset

from ...frameworks.pydantic_ai import AnyAgent, _agents_in, _outputs, _result
from ...hooks import wrap
from ...outline import Tool
from ..direct import Direct, Offered, Plantable, Refused, drop, handoff_faults, hook_removed, settled


class PydanticAi(Direct):
    def __init__(self, driver: Any) -> None:
        super().__init__(driver)
        self.model = TestModel()

    def _context(self, agent: AnyAgent, tool: str | None = None) -> RunContext[Any]:
        return RunContext(
            deps=self.driver.context,
            model=self.model,
            usage=RunUsage(),
            agent=agent,
            tool_name=tool,
            tool_call_id="call",
            tool_call_approved=True,
        )

    async def offered(self) -> list[Offered]:
        team = self.driver._team()
        agent = next((agent for agent in team if self.driver._name(agent) == self.state), team[0])
        return await self._tools(agent, [], [agent])

    async def _tools(self, agent: AnyAgent, via: list[str], above: list[AnyAgent]) -> list[Offered]:
        found, ways = [], []
        for tool in [tool for toolset in _toolsets(agent) for tool in toolset.tools.values()]:
            if definition := await tool.prepare_tool_def(self._context(agent, tool.name)):
                described = Tool(tool.name, tool.description or "", definition.parameters_json_schema, tool.function)
                is_marked = bool((definition.metadata or {}).get("readOnlyHint"))
                call = partial(self._call, agent, tool)
                found.append(Offered(described, call, via, is_marked_read_only=is_marked, handles=_is_told))
                ways += [(tool.name, inner) for inner in _agents_in(tool.function)]
        ways += [(output.name, inner) for output, inner in _handoffs(agent)]
        for name, inner in ways:
            if not any(inner is known for known in above):
                found += await self._tools(inner, [*via, name], [*above, inner])
        return found

    async def _call(self, agent: AnyAgent, tool: Any, arguments: dict[str, Any]) -> object:
        schema, context = tool.function_schema, self._context(agent, tool.name)
        try:
            valid = schema.validator.validate_python(arguments)
            if check := schema.adapt_args_validator(tool.args_validator):
                await settled(check(context, **valid))
        except (ValidationError, ModelRetry) as error:
            raise Refused from error
        args, options = schema._call_args(valid, context)
        try:
            return _result(await settled(schema.function(*args, **options)))
        except CallDeferred as error:
            raise Refused from error

    def plantable(self) -> list[Plantable]:
        team, faults = {self.driver._name(agent) or self.driver.name: agent for agent in self.driver._team()}, []
        for state, agent in team.items():
            for output, inner in _handoffs(agent):
                for target in (name for name, other in team.items() if other is inner):
                    remove, redirect = partial(_withhold, agent, output), partial(self._redirect, state, inner, team)
                    faults += handoff_faults(state, target, list(team), remove, redirect)
            for check in agent._output_validators:
                remove = partial(drop, agent, "_output_validators", check)
                faults.append(hook_removed(state, getattr(check.function, "__name__", "output_validator"), remove))
            for toolset in _toolsets(agent):
                for name, tool in toolset.tools.items():
                    faults.append(Plantable("tool_dropped", [state, name], partial(toolset.tools.pop, name)))
                    if tool.requires_approval:
                        ungate = partial(setattr, tool, "requires_approval", False)
                        faults.append(Plantable("approval_removed", [state, name], ungate))
                    if tool.args_validator:
                        remove = partial(setattr, tool, "args_validator", None)
                        faults.append(hook_removed(state, f"{name}.args_validator", remove))
        return faults

    def _redirect(self, source: str, target: AnyAgent, team: dict[str, AnyAgent], other: str) -> None:
        @wrap(Agent, "iter")
        def lead_astray(original: Any, agent: AnyAgent, *args: Any, **options: Any) -> Any:
            is_the_handoff = agent is target and self.driver.seen.state == source
            return original(team[other] if is_the_handoff else agent, *args, **options)


def _handoffs(agent: AnyAgent) -> list[tuple[Tool, AnyAgent]]:
    """Each output function, with each agent that it runs."""
    processors = agent._output_toolset.processors if agent._output_toolset else {}
    schemas = [(output, getattr(processors.get(output.name), "_function_schema", None)) for output in _outputs(agent)]
    return [(output, inner) for output, schema in schemas for inner in _agents_in(schema and schema.function)]


def _withhold(agent: AnyAgent, output: Tool) -> None:
    assert agent._output_toolset
    agent._output_toolset._tool_defs = [own for own in agent._output_toolset._tool_defs if own.name != output.name]


def _toolsets(agent: AnyAgent) -> list[FunctionToolset[Any]]:
    leaves: list[Any] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, FunctionToolset)]


def _is_told(error: BaseException) -> bool:
    return isinstance(error, ModelRetry | ToolFailed)
