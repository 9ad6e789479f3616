#!/usr/bin/env bash
# Prints a line for each call of the conformance cases.
# Usage: conformance.sh HOST:PORT | URL conformance.json
set -euo pipefail
source "$(dirname "$0")/call.sh"

jq -c '.cases[]' "${2:?give the path of conformance.json}" | while read -r case; do
  id=$(call CreateSession "$(jq .create <<<"$case")" | jq '.sessionId // .session_id')
  jq -r --argjson id "$id" '.calls[]
    | (if .reset then "Reset" else "Step" end) + " " + ((.reset // .step) + {sessionId: $id} | tojson)
  ' <<<"$case" | while read -r rpc request; do
    call "$rpc" "$request"
  done | jq -r '.outcome
    | [.observations.data, (.rewards, .terminated, .truncated, .info.ticks | map(tostring) | join(","))]
    | join(" ")
  ' | while read -r data lists; do
    echo "$(base64 -d <<<"$data" | sha256sum | cut -c1-16) $lists"
  done
  call CloseSession "{\"sessionId\": $id}" >/dev/null
done
