description: 2 visits
invariants: [{name: few visits, python: "rules:few_visits"}]
turns: [{user: Pay., model: [call: {pay: {number: 1}}, call: {pay: {number: 1}}, say: Paid.]}]
