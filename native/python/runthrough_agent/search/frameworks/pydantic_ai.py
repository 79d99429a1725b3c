"""Direct calls for Pydantic AI."""

from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic_ai import RunContext, RunUsage
from pydantic_ai.exceptions import CallDeferred, ModelRetry, ToolFailed
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets.function import FunctionToolset

from ...frameworks.pydantic_ai import AnyAgent, _agents_in, _outputs, _result
from ...outline import Tool
from ..direct import Direct, Offered, Plantable, Refused, settled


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
        processors = agent._output_toolset.processors if agent._output_toolset else {}
        for output in _outputs(agent):
            schema = getattr(processors.get(output.name), "_function_schema", None)
            ways += [(output.name, inner) for inner in _agents_in(schema and schema.function)]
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
        faults = []
        for agent in self.driver._team():
            for toolset in _toolsets(agent):
                for name, tool in toolset.tools.items():
                    names = [self.driver._name(agent) or self.driver.name, name]
                    faults.append(Plantable("tool_dropped", names, partial(toolset.tools.pop, name)))
                    if tool.requires_approval:
                        ungate = partial(setattr, tool, "requires_approval", False)
                        faults.append(Plantable("approval_removed", names, ungate))
        return faults


def _toolsets(agent: AnyAgent) -> list[FunctionToolset[Any]]:
    leaves: list[Any] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, FunctionToolset)]


def _is_told(error: BaseException) -> bool:
    return isinstance(error, ModelRetry | ToolFailed)
