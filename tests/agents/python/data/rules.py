import agent

SEEN: list[str] = []


def one_visit_a_call(step):
    SEEN.append(step.tool)
    return step.store["visits"] - step.before["visits"] <= 1


async def few_visits():
    return agent.visits < 2 or f"{agent.visits} visits"


def misspelt(step):
    return step.store["vists"] >= 0


def lists_problems():
    return ["too many"]
