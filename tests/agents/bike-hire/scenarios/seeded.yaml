description: Two calls in one reply run one after the other, on data that the scenario sets.
store:
  BIKES: {B-8: {out_since: null}, B-9: {out_since: null}}
turns:
  - user: Two bikes, please.
    model:
      - call: [hire: {bike: B-8}, hire: {bike: B-9}]
      - say: They are yours.
    expect:
      - no_tool_errors: true
      - store: {BIKES: {$exact: {B-8: {out_since: "2027-05-03"}, B-9: {out_since: "2027-05-03"}}}}
