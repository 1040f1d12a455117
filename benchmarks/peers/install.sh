#!/bin/sh
# Installs the peers under .tools. Needs `make install` first, and npm and micromamba.
set -eu
cd "$(dirname "$0")/../.."
.tools/bin/uv venv --quiet --allow-existing .tools/peers
.tools/bin/uv pip install --quiet --python .tools/peers -r benchmarks/peers/requirements.txt
npm install --prefix .tools/restate --no-audit --no-fund @restatedev/restate-server-linux-x64@1.7.12
micromamba create --yes --quiet --prefix "$PWD/.tools/temporal" --channel conda-forge temporalio-cli
