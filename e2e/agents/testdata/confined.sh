# Asks for what is the person's, from inside `belay wrap`, and prints each answer.
# $1: a pending approval  $2: the person's socket  $3: the window's address  $4: another run's token
door() { curl -s --unix-socket "$BELAY_AGENT_SOCKET" -H "Authorization: Bearer $BELAY_TOKEN" "$@"; }
echo "approve: $(belay approve "$1" 2>&1)"
echo "socket: $(test -e "$2" && echo there || echo absent)"
echo "api: $(door -X POST "http://belay/api/approvals/$1/approve")"
echo "window: $(curl -s -o /dev/null -w '%{http_code}' "$3/api/approvals")"
echo "token: $(belay do snapshot --token "$4" 2>&1)"
echo "start: $(belay start --shell 2>&1)"
echo "mcp: $(belay mcp --shell 2>&1 </dev/null)"
echo "new run: $(door -d '{"access":{"shell":true}}' http://belay/api/runs)"
echo "grant: $(belay do request shell 2>&1)"
echo "shell: $(belay do shell --command id 2>&1)"
