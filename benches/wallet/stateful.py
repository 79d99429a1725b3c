"""The model of pack.yaml under Hypothesis's stateful testing. Prints the steps that it makes in a second."""

import time

from hypothesis import HealthCheck, settings
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from hypothesis.strategies import sampled_from

AMOUNTS = sampled_from([1, 2, 5])


class Wallet(RuleBasedStateMachine):
    steps = 0
    cash = card = owed = 0

    @rule(amount=AMOUNTS)
    def deposit(self, amount: int) -> None:
        self.cash = (self.cash + amount) % 50

    @rule(amount=AMOUNTS)
    def move_to_card(self, amount: int) -> None:
        if self.cash >= amount:
            self.cash -= amount
            self.card = (self.card + amount) % 50

    @rule()
    def borrow(self) -> None:
        self.owed = (self.owed + 1) % 40

    @rule()
    def repay(self) -> None:
        if self.owed > 0 and self.cash > 0:
            self.owed -= 1
            self.cash -= 1

    @invariant()
    def never_overdrawn(self) -> None:
        Wallet.steps += 1
        assert self.cash >= 0


started = time.perf_counter()
run_state_machine_as_test(
    Wallet, settings=settings(max_examples=500, database=None, suppress_health_check=list(HealthCheck))
)
print(Wallet.steps / (time.perf_counter() - started))
