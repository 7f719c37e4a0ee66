#!/usr/bin/env bash
# Runs the suite against moto, an implementation of AWS's services that owes nothing to our stand-ins.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/services/conda.sh
source test/services/suite.sh

prefix=$(conda_env moto moto=5.1.22 flask flask-cors antlr-python-runtime jsonpath-ng docker-py)
announced=$(mktemp)
AWS_EC2_METADATA_DISABLED=true "$prefix/bin/python" test/services/moto_server.py >"$announced" &
moto=$!
trap 'kill "$moto" 2>/dev/null || true; rm -f "$announced"' EXIT

for _ in $(seq 600); do
  if [ -s "$announced" ] || ! kill -0 "$moto" 2>/dev/null; then break; fi
  sleep 0.1
done
if [ ! -s "$announced" ]; then
  echo "moto did not start." >&2
  exit 1
fi
export REACH_TEST_MOTO_PYTHON="$prefix/bin/python"
run_suite "$(cat "$announced")" "$@"
