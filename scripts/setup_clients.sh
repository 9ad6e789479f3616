#!/usr/bin/env bash
# Builds the clients in other languages. If the system lacks what `make test-all` needs, it names
# that and fails; only with CI=true does it install it. Running it again does what is out of date.
# Usage: setup_clients.sh [npm]    With `npm`, only the JavaScript packages.
set -euo pipefail
cd "$(dirname "$0")/.."

# Each entry is a Debian package, and a command that succeeds if what it provides is here.
GOCODE=/usr/share/gocode/src
NEEDS=(
  "chromium: command -v chromium"
  "curl: command -v curl"
  "firefox-esr: command -v firefox-esr"
  "g++: command -v c++"
  "golang-github-golang-protobuf-1-5-dev: test -f $GOCODE/github.com/golang/protobuf/proto/registry.go"
  "golang-go: command -v go"
  "golang-google-grpc-dev: test -d $GOCODE/google.golang.org/grpc"
  "golang-google-protobuf-dev: test -d $GOCODE/google.golang.org/protobuf"
  "haproxy: test -x /usr/sbin/haproxy"
  "iproute2: command -v ip"
  "jq: command -v jq"
  "libgrpc++-dev: pkg-config --exists grpc++"
  "libprotobuf-dev: pkg-config --exists protobuf"
  "libssl-dev: pkg-config --exists libcrypto"
  "libstdc++6-arm64-cross: test -e /usr/aarch64-linux-gnu/lib/libstdc++.so.6"
  "nginx-light: test -x /usr/sbin/nginx"
  "pkg-config: command -v pkg-config"
  "protobuf-compiler: command -v protoc"
  "protobuf-compiler-grpc: command -v grpc_cpp_plugin"
  "protoc-gen-go: command -v protoc-gen-go"
  "protoc-gen-go-grpc: command -v protoc-gen-go-grpc"
  "qemu-user: command -v qemu-aarch64"
)
missing=()

absent_packages() {
  for need in "${NEEDS[@]}"; do
    ${need#*: } >/dev/null 2>&1 || printf '%s ' "${need%%: *}"
  done
}

debian_packages() {
  local absent sudo=
  absent=$(absent_packages)
  [[ $absent ]] || return 0
  [[ $EUID == 0 ]] || sudo="sudo -n"
  if [[ ${CI-} == true ]] && command -v apt-get >/dev/null && $sudo true 2>/dev/null; then
    echo "installing $absent"
    $sudo apt-get update -qq || true
    # shellcheck disable=SC2086 # One word for each package.
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $absent >/dev/null || true
    absent=$(absent_packages)
  fi
  [[ -z $absent ]] || missing+=("Debian packages: sudo apt-get install $absent")
}

grpcurl_program() {
  local prefix=$PWD/.tools/grpcurl
  if command -v grpcurl >/dev/null || [[ -x $prefix/bin/grpcurl ]]; then return; fi
  for installer in micromamba mamba conda; do
    command -v $installer >/dev/null || continue
    echo "installing grpcurl"
    if $installer create -q -y -p "$prefix" --override-channels -c conda-forge grpcurl >/dev/null; then return; fi
  done
  missing+=("grpcurl on the PATH, or micromamba to install it from conda-forge")
}

node_program() {
  node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null &&
    command -v npm >/dev/null || missing+=("Node.js 20 or later, with npm")
}

npm_packages() {
  for folder in client/js examples/browser examples/node; do
    if [[ ! $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]]; then
      echo "installing the packages of $folder"
      (cd $folder && npm ci --ignore-scripts --loglevel=error)
    fi
  done
  local stamp=client/js/node_modules/.built
  if [[ ! -f $stamp || ! -d client/js/dist || $(find proto/tickwire client/js/src -newer $stamp) ]]; then
    npm run --silent build --prefix client/js
    touch $stamp
  fi
}

node_program
if [[ ${1-} != npm ]]; then
  debian_packages
  grpcurl_program
fi
if ((${#missing[@]})); then
  echo "These tests still need:" >&2
  printf '  - %s\n' "${missing[@]}" >&2
  exit 1
fi
npm_packages
if [[ ${1-} != npm ]]; then
  make -s -j2 -C examples/go
  make -s -j2 -C examples/cpp
fi
