format: 1
name: langchain
agent: {python: "agent:operator", context: "agent:Caller"}
