#!/usr/bin/env bash
# Prints a line for each call of the conformance cases.
# Usage: conformance.sh HOST:PORT | URL conformance.json
set -euo pipefail
source "$(dirname "$0")/call.sh"
file=${2:?give the path of conformance.json}
stacks=$(mktemp -d)
trap 'rm -r "$stacks"' EXIT

digest() { sha256sum | cut -c1-16; }

# list TEXT TYPE: a list with commas, or the same from =BASE64, a tensor of od's TYPE.
list() {
  [[ $1 == =* ]] || { echo "$1"; return; }
  local words='s/0/false/g; s/1/true/g'
  [[ $2 == u1 ]] || words=
  base64 -d <<<"${1#=}" | od -An -v -t "$2" | xargs | tr ' ' , | sed "$words"
}

# stacked DATA AGENT:COUNT:REPLACE...: with WIRE_NEWEST, frames push each agent's oldest ones out.
stacked() {
  base64 -d <<<"$1" >"$stacks/data"
  local pieces=("${@:2}") total=0 piece agent count replace frame_bytes
  for piece in "${pieces[@]}"; do
    IFS=: read -r agent count replace <<<"$piece"
    total=$((total + count))
  done
  frame_bytes=$(($(wc -c <"$stacks/data") / total))
  for piece in "${pieces[@]}"; do
    IFS=: read -r agent count replace <<<"$piece"
    {
      [[ $replace == true ]] || tail -c +$((count * frame_bytes + 1)) "$stacks/$agent"
      head -c $((count * frame_bytes))
    } >"$stacks/next"
    mv "$stacks/next" "$stacks/$agent"
    cat "$stacks/$agent"
  done <"$stacks/data"
}

# Turns a request and its reply into: ok, error CODE, or an outcome's parts between bars.
# shellcheck disable=SC2016 # These are jq's variables.
parts='
  def list($name): if .tensors[$name] then "=" + .tensors[$name].data
    else .[$name] // [] | map(tostring) | join(",") end;
  def letters: ascii_downcase | gsub("_"; "");
  . as [$request, $reply] | $reply
  | if .failure then .failure as $said | $file[0].errors
      | "error \(first(.[] | .status as $status | select($said | letters
          | test("code\"?: ?\"?" + ($status | letters)))).code // error($said))"
    elif .outcome then .outcome | [
      .observations.data // .frames.data,
      (.frames // {} | [range(.counts | length) as $i
        | "\($request.agents[$i] // $i):\(.counts[$i]):\(.replace[$i])"] | join(" ")),
      list("rewards"), list("terminated"), list("truncated"), (.info | list("ticks")),
      (.final // empty | list("positions"), .observations.data, (.info | list("ticks")))
    ] | join("|")
    else "ok" end'

# Like `call`, but it prints a failure as JSON too.
answer() {
  local reply
  if reply=$(call "$@" 2>&1); then echo "$reply"; else jq -Rs '{failure: .}' <<<"$reply"; fi
}

# Prints each call of a case with its reply, as a JSON pair.
play() {
  local id rpc request reply saved
  reply=$(answer CreateSession "$(jq .create <<<"$1")")
  id=$(jq '.sessionId // .session_id' <<<"$reply")
  [[ $id != null ]] || { echo "[{}, $reply]"; return; }
  while read -r rpc request; do
    [[ $rpc != restore ]] || request=$(jq -s add <<<"$request $saved")
    reply=$(answer "${rpc^}" "$request")
    [[ $rpc != snapshot ]] || saved=$(jq '{snapshots}' <<<"$reply")
    echo "[$request, $reply]"
  done < <(jq -r --argjson id "$id" \
    '.calls[] | del(.expect) | to_entries[] | "\(.key) \(.value + {sessionId: $id})"' <<<"$1")
  call CloseSession "{\"sessionId\": $id}" &>/dev/null || true # A case may have closed it.
}

jq -c '.cases[]' "$file" | while read -r case; do play "$case"; done |
  jq -r --slurpfile file "$file" "$parts" |
  while IFS='|' read -r data pieces rewards terminated truncated ticks positions last last_ticks; do
    [[ $ticks ]] || { echo "$data"; continue; }
    # shellcheck disable=SC2086 # One word for each piece.
    line=(
      "$(if [[ $pieces ]]; then stacked "$data" $pieces; else base64 -d <<<"$data"; fi | digest)"
      "$(list "$rewards" f8)" "$(list "$terminated" u1)" "$(list "$truncated" u1)" "$(list "$ticks" d4)"
    )
    [[ -z $positions ]] || line+=("$positions" "$(base64 -d <<<"$last" | digest)" "$last_ticks")
    echo "${line[*]}"
  done
