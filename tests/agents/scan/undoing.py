"""Writes at random to each kind of container, and goes back and forth through those writes as a search does."""

import copy
import random
from collections import deque

from runthrough_agent.search.journal import Journal

WRITES = [
    lambda data, number: data["dict"].update({number: [number]}),
    lambda data, number: data["dict"].pop(number, None),
    lambda data, number: [inner.append(number) for inner in data["dict"].values()],
    lambda data, number: data["list"].insert(number, number),
    lambda data, number: data["list"] and data["list"].pop(0),
    lambda data, number: data["set"].add(number),
    lambda data, number: data["set"].discard(number),
    lambda data, number: data["deque"].appendleft(number),
    lambda data, number: data["deque"] and data["deque"].pop(),
]

for seed in range(50):
    chance, journal = random.Random(seed), Journal()
    data = {"dict": {0: []}, "list": [0], "set": {0}, "deque": deque([0])}
    journal.follow(data)
    states, edits = [copy.deepcopy(data)], []
    for _ in range(20):
        chance.choice(WRITES)(data, chance.randrange(3))
        edits.append(journal.edits())
        states.append(copy.deepcopy(data))
    for _ in range(2):
        for step in reversed(range(len(edits))):
            journal.undo(edits[step])
            assert data == states[step], f"seed {seed}: undoing write {step}"
        for step in range(len(edits)):
            journal.redo(edits[step])
            assert data == states[step + 1], f"seed {seed}: redoing write {step}"
    assert not journal.edits()
