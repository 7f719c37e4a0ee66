# conda_env NAME PACKAGE...: installs packages from conda-forge once, and prints the folder that holds them.
conda_env() {
  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/agent-reach/$1"
  shift
  if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "micromamba is needed to install $* from conda-forge." >&2
      return 1
    fi
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2 || return 1
    echo "$*" >"$prefix/.packages"
  fi
  echo "$prefix"
}
