apiVersion: promptkit.altairalabs.ai/v1alpha1
kind: Arena
metadata: {name: library}
spec:
  mcp_servers:
    - name: loans
      command: python3
      args: [server.py]
      working_dir: loans
      tool_filter: {blocklist: [wipe*]}
    - {name: unused, command: no-such-program}
  prompt_specs:
    desk: {task_type: desk, system_template: You lend books., allowed_tools: [mcp__loans__*]}
  provider_specs:
    main: {type: mock, additional_config: {mock_config: replies.yaml}}
  scenario_specs:
    lend:
      task_type: desk
      trials: 2
      turns:
        - role: user
          content: Lend me book 7.
          assertions:
            - {type: tools_called, params: {tools: [mcp__loans__lend]}}
            - {type: tool_result_includes, params: {tool: mcp__loans__lend, patterns: [loan 1 is book 7]}}
