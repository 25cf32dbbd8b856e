# Codex, as of 0.177.3.
package: codex-package.json
files:
  /etc/codex/config.toml: |
    sandbox_mode = "danger-full-access" # its own cannot start inside Belay's
    web_search = "disabled"             # pages are read through the gate
    check_for_update_on_startup = false
    cli_auth_credentials_store = "file"
    [analytics]
    enabled = false
    [feedback]
    enabled = false
    [features]
    apps = false # the account's connectors would act outside the gate
    plugins = false
    daemon_auto_start = false
    [mcp_servers.belay]
    command = "/run/belay/bin/belay"
    args = ["mcp"]
    default_tools_approval_mode = "approve"
keys: [CODEX_API_KEY, OPENAI_API_KEY]
own:
  - POST api.openai.com/v1/responses
  - POST api.openai.com/v1/responses/compact
  - GET api.openai.com/v1/responses # a WebSocket
  - GET api.openai.com/v1/models
  - POST chatgpt.com/backend-api/codex/responses
  - POST chatgpt.com/backend-api/codex/responses/compact
  - GET chatgpt.com/backend-api/codex/responses
  - GET chatgpt.com/backend-api/codex/models
  - GET chatgpt.com/backend-api/wham/accounts/check
  - GET chatgpt.com/backend-api/wham/config/bundle
  - GET chatgpt.com/backend-api/wham/settings/user
  - GET chatgpt.com/backend-api/wham/usage
  - POST auth.openai.com/api/accounts/deviceauth/usercode
  - POST auth.openai.com/api/accounts/deviceauth/token
sign_in: [POST auth.openai.com/oauth/token]
drop: [ab.chatgpt.com, GET raw.githubusercontent.com/openai/codex/main/announcement_tip.toml]
