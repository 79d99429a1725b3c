description: it returned a `list`
invariants: [{name: lists problems, python: "rules:lists_problems"}]
turns: [{user: Pay., model: [call: {pay: {number: 1}}, say: Paid.]}]
