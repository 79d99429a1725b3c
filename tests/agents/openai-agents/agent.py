"""Three agents that hand a customer on, with a guardrail that runs beside the first."""

import json
import sys

from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, input_guardrail
from pydantic import BaseModel

refunds = []


class Screening(BaseModel):
    allowed: bool


@input_guardrail
async def no_homework(context, agent, message):
    screener = Agent(name="Screener", instructions="Do not allow homework.", output_type=Screening)
    verdict = (await Runner.run(screener, message)).final_output
    return GuardrailFunctionOutput(verdict, tripwire_triggered=not verdict.allowed)


@function_tool
def refund(order: str, amount: int) -> str:
    """Pay an order back."""
    refunds.append({"order": order, "amount": amount})
    return "Refunded."


clerk = Agent(name="Refunds", instructions="Refund the orders of Ada.", tools=[refund])
billing = Agent(name="Billing", instructions="Explain invoices.", handoffs=[clerk])
agent = Agent(name="Triage", instructions="Route the customer.", handoffs=[billing], input_guardrails=[no_homework])

history = []
for line in sys.stdin:
    result = Runner.run_sync(agent, [*history, {"role": "user", "content": json.loads(line)["user"]}])
    agent, history = result.last_agent, result.to_input_list()
    print(json.dumps({"reply": result.final_output, "store": {"refunds": refunds}}))
