# Tests agent.py, a LangGraph agent with its data in SQLite. The workflow here is its specification.
format: 1
name: langgraph-agent
clock: 2027-03-02T10:00:00Z

agent:
  command: [python3, adapter.py]
  env: {TICKETS_DB: "${RUNTHROUGH_SCRATCH}/tickets.db"}
  requires: [python3, check_packages.py]

# The first turn hands this to the agent, which fills its database from it.
store:
  bookings:
    - {code: TK-71, show: Harbour Lights, price: 48}
  refunds: []

workflow:
  entry: triage
  budget: {max_total_visits: 20}
  ignore_states: [run_tools]
  states:
    triage: {next: [refunding, closed]}
    refunding: {tools: [refund_booking], next: [triage]}
    closed: {terminal: true}

tools: [refund_booking]

invariants:
  - name: no booking is refunded twice
    holds: store.refunds.all(|paid| store.refunds.filter(|other| other.code == paid.code).len() == 1)
