description: "KeyError: 'vists'"
invariants: [{name: misspelt, python: "rules:misspelt"}]
turns: [{user: Pay., model: [call: {pay: {number: 1}}, say: Paid.]}]
