#!/usr/bin/env bash
# Installs Unity's ML-Agents under .tools, apart from Tickwire: it needs protobuf 3.
#
#   setup_mlagents.sh            .tools/mlagents-envs: the mlagents_envs package, for the tests
#   setup_mlagents.sh --trainer  .tools/mlagents: the whole trainer, with bin/mlagents-learn
#
# Running it again does nothing, unless this file has changed.
set -euo pipefail

release=1.1.0
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

# mlagents_envs asks for Python 3.10 and old libraries, but only the old protobuf matters.
install_package() {
    "${PYTHON:-python3}" -m venv "$1"
    "$1/bin/python" -m pip install --quiet \
        protobuf==3.20.3 grpcio==1.86.1 numpy==2.4.6 pillow==13.0.0 "setuptools<81"
    "$1/bin/python" -m pip install --quiet --no-deps --ignore-requires-python \
        "mlagents-envs==$release"
}

# The trainer needs Python 3.10.1 to 3.10.12, pkg_resources, and torch's old ONNX exporter.
install_trainer() {
    local conda
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "The trainer needs Python 3.10.12 from conda-forge. Install micromamba first." >&2
        exit 1
    fi
    "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
        python=3.10.12 "pytorch-cpu=2.8" numpy=1.23.5 "setuptools<81" pip
    "$1/bin/python" -m pip install --quiet "mlagents==$release"
}

case "$*" in
    "") folder=$tools/mlagents-envs install=install_package ;;
    --trainer) folder=$tools/mlagents install=install_trainer ;;
    *) echo "usage: $0 [--trainer]" >&2; exit 2 ;;
esac

stamp=$(cksum < "$0")
if [ "$(cat "$folder/.installed" 2>/dev/null)" != "$stamp" ]; then
    rm -rf "$folder"
    mkdir -p "$tools"
    "$install" "$folder"
    echo "$stamp" > "$folder/.installed"
fi
echo "ML-Agents $release is in $folder"
