#!/usr/bin/env bash
# Checks the protocol with buf, and all JavaScript with Biome and TypeScript.
# Usage: lint_clients.sh [--write]    With --write, Biome formats and fixes what it can.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup_clients.sh npm
PATH=$PWD/client/js/node_modules/.bin:$PATH

buf lint proto
buf breaking proto --against proto/baseline.binpb
biome check --error-on-warnings "$@"
tsc --noEmit -p client/js
tsc -p client/js/page
tsc -p examples/browser
