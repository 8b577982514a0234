extends: agent.yaml
files: {helpdesk_mcp.py: ../products/helpdesk_mcp.py}
mcp_servers:
  - {name: helpdesk, command: python3, args: ["${PROVEOUT_FILES}/helpdesk_mcp.py"]}
