format: 1
name: python-tools
mcp:
  shop: {command: [python3, server.py], store: dump_database, reuse: true}
workflow:
  entry: desk
  states:
    desk: {prompt: Refund orders on request., tools: [refund]}
