#!/usr/bin/env bash
# The tests run Ray and ML-Agents in network namespaces, so that those can reach only loopback.
set -euo pipefail

if ! unshare -rn ip link set lo up; then
  echo "The tests need Linux with user namespaces, and the packages util-linux and iproute2." >&2
  exit 1
fi
