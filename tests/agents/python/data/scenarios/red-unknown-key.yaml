description: "`BILS` cannot be seeded: the agent's data has"
store: {BILS: {}}
turns: [{user: Hello., model: [say: Hello.], expect: [store_unchanged: true]}]
