"""The handoff drops its call from the history and keeps the result, which vendors refuse."""

from agents import Agent, handoff


def without_calls(data):
    return data.clone(new_items=tuple(item for item in data.new_items if item.type != "handoff_call_item"))


repairs = Agent(name="repairs", model="gpt-4.1")
desk = Agent(name="desk", model="gpt-4.1", handoffs=[handoff(repairs, input_filter=without_calls)])
