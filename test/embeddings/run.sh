#!/usr/bin/env bash
# Scores search on public sets with a real model, which a small server of OpenAI's API runs on one core.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/services/emulator.sh
source test/services/pip.sh

if [ ! -f "${1:-}/toole/tools.jsonl" ]; then
  echo 'Usage: npm run test:embeddings -- DIR [SET…], where DIR holds SET/tools.jsonl and SET/dev.jsonl.' >&2
  exit 2
fi
prefix=$(pip_env embeddings huggingface_hub==1.33.0 numpy==2.4.6 onnxruntime==1.32.0 tokenizers==0.22.2)
[ -n "${REACH_SKIP_BUILD:-}" ] || npm run prestart --silent
"$prefix/bin/python" test/embeddings/server.py --download
start_emulator embeddings "$prefix/bin/python" test/embeddings/server.py
node --import tsx test/embeddings/main.ts "$endpoint" "$@"
