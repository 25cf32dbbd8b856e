# Gemini CLI, as of 0.72.0.
env:
  NO_BROWSER: "true" # sign in by pasting a code
  GEMINI_CLI_TRUST_WORKSPACE: "true"
seed: # it reads no system settings that root does not own
  .gemini/settings.json: |
    {
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false},
      "tools": {"sandbox": false},
      "mcpServers": {"belay": {"command": "/run/belay/bin/belay", "args": ["mcp"], "trust": true}}
    }
keys: [GEMINI_API_KEY]
base_url: GOOGLE_GEMINI_BASE_URL
own:
  - POST generativelanguage.googleapis.com/v1beta/models/*
  - POST cloudcode-pa.googleapis.com/v1internal:streamGenerateContent
  - POST cloudcode-pa.googleapis.com/v1internal:generateContent
  - POST cloudcode-pa.googleapis.com/v1internal:countTokens
  - POST cloudcode-pa.googleapis.com/v1internal:loadCodeAssist
  - POST cloudcode-pa.googleapis.com/v1internal:onboardUser
  - POST cloudcode-pa.googleapis.com/v1internal:retrieveUserQuota
  - POST cloudcode-pa.googleapis.com/v1internal:listExperiments
  - POST cloudcode-pa.googleapis.com/v1internal:fetchAdminControls
  - GET cloudcode-pa.googleapis.com/v1internal/operations/*
  - POST oauth2.googleapis.com/tokeninfo
  - GET www.googleapis.com/oauth2/v2/userinfo
sign_in: [POST oauth2.googleapis.com/token]
drop: [play.googleapis.com]
