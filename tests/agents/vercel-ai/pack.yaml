format: 1
name: vercel-ai
agent: {command: [node, --import, tsx, agent.ts]}
