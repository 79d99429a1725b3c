# A model for the search's benchmark. stateful.py holds the same one for Hypothesis.
format: 1
name: wallet
store: {cash: 0, card: 0, owed: 0}
workflow:
  entry: open
  states:
    open: {prompt: Help., tools: [deposit, move, borrow, repay]}
tools:
  deposit: {run: wallet.deposit, parameters: {properties: {amount: {enum: [1, 2, 5]}}, required: [amount]}}
  move: {run: wallet.move_to_card, parameters: {properties: {amount: {enum: [1, 2, 5]}}, required: [amount]}}
  borrow: {run: wallet.borrow}
  repay: {run: wallet.repay}
invariants:
  - {name: never overdrawn, holds: store.cash >= 0}
