#!/usr/bin/env bash
# Runs the suite against LocalStack, in Docker.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/services/suite.sh

if ! command -v docker >/dev/null || ! docker compose version >/dev/null 2>&1 || ! docker info >/dev/null 2>&1; then
  echo "test:localstack needs a running Docker engine with Compose. \`npm test\` and \`npm run test:moto\` need neither." >&2
  exit 1
fi
compose=(docker compose --file test/services/compose.yaml)
trap '"${compose[@]}" down --volumes' EXIT
"${compose[@]}" up --wait
run_suite "http://$("${compose[@]}" port localstack 4566)" "$@"
