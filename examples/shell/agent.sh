#!/usr/bin/env bash
# Balances CartPole for 100 ticks, deciding on every third. Usage: agent.sh HOST:PORT | URL
set -euo pipefail
source "$(dirname "$0")/call.sh"

id=$(call CreateSession '{
  "envId": "CartPole-v1",
  "options": {"decisionPeriod": [3], "maxEpisodeTicks": 100},
  "plainObservations": true
}' | jq '.sessionId // .session_id')
trap 'call CloseSession "{\"sessionId\": $id}" >/dev/null' EXIT

# Prints the next action, or nothing once the episode has ended.
policy='.outcome | select(.terminated[0] or .truncated[0] | not)
  | .observations.values as [$position, $velocity, $angle, $spin]
  | if 0.1 * $position + 0.3 * $velocity + 5 * $angle + $spin > 0 then 1 else 0 end'

reply=$(call Reset "{\"sessionId\": $id, \"seed\": 0}")
while action=$(jq "$policy" <<<"$reply") && [[ $action ]]; do
  reply=$(call Step "{\"sessionId\": $id, \"actions\": [$action]}")
done
jq -r '"CartPole-v1: lasted \(.outcome.info | (.episodeTicks // .episode_ticks)[0]) ticks"' <<<"$reply"
