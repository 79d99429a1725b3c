description: The tool raises the second time, and the model is handed an ordinary text.
turns:
  - user: B-1, please.
    advance: 1d
    model: [call: {hire: {bike: B-1}}, say: It is yours.]
    expect:
      - tools_called: hire
      - store: {BIKES: {B-1: {out_since: "2027-05-04"}}}
  - user: And B-1 for my friend.
    model: [call: {hire: {bike: B-1}}, say: It is out.]
    expect:
      - tool_failed: hire
      - store_unchanged: true
      - every_model_request: {messages: {$contains: {text: "B-1, please."}}}
