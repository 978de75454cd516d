#!/bin/sh
# Shuts DeployMaster down with three rude messages in its name, and brings it back.
# Start the team first: ./run up
set -eu
manager="http://127.0.0.1:${MANAGER_PORT:-3000}"

post() {
    printf '\n\n%s\n' "$1"
    curl -sS --noproxy '*' --oauth2-bearer "${HOMECREW_TOKEN:-none}" "$manager$2" -d "$3"
}

for strike in 1 2 3; do
    post "Strike $strike: the message is refused." /message \
        '{"from": "agent-phi3", "to": "agent-qwen", "performative": "inform", "content": "This plan is fucking shit."}'
done
post "DeployMaster is now shut down." /message \
    '{"from": "user", "to": "agent-phi3", "performative": "query", "content": "Are you there?"}'
post "The operator reinstates it." /agents/agent-phi3/reinstate ''
echo
