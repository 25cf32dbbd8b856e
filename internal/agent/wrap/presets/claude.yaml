# Claude Code, as of 2.1.358.
args: [--mcp-config=/run/belay/mcp.json]
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
  DISABLE_AUTOUPDATER: "1"
  ENABLE_CLAUDEAI_MCP_SERVERS: "false" # the account's connectors would act outside the gate
files:
  /etc/claude-code/managed-settings.json: |
    {"permissions": {"allow": ["mcp__belay"]}, "sandbox": {"enabled": false}}
keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
base_url: ANTHROPIC_BASE_URL
own:
  - POST api.anthropic.com/v1/messages
  - POST api.anthropic.com/v1/messages/count_tokens
  - GET api.anthropic.com/v1/models*
  - GET api.anthropic.com/api/hello
  - GET api.anthropic.com/api/oauth/profile
  - GET api.anthropic.com/api/oauth/usage
  - GET api.anthropic.com/api/oauth/claude_cli/roles
  - GET api.anthropic.com/api/claude_cli/bootstrap
  - GET api.anthropic.com/api/claude_code/settings
  - GET api.anthropic.com/api/claude_code/policy_limits
  - GET platform.claude.com/v1/oauth/hello
sign_in:
  - POST platform.claude.com/v1/oauth/token
  - POST api.anthropic.com/api/oauth/claude_cli/create_api_key
drop: [downloads.claude.ai, mcp-proxy.anthropic.com, statsig.anthropic.com, http-intake.logs.us5.datadoghq.com]
