# What the scripts here share. Tools are installed once, into $HANDOFF_CI_CACHE.

export CGO_ENABLED=0
cache=${HANDOFF_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/handoff-ci}

# need PROGRAM SPEC... puts PROGRAM on PATH from the conda-forge packages SPEC.
need() {
  local program=$1 prefix
  shift
  prefix=$cache/$program-$(cksum <<<"$*" | cut -d' ' -f1)
  if [[ ! -e $prefix/.installed ]]; then
    rm -rf "$prefix" # left by an interrupted install
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    touch "$prefix/.installed"
  fi
  if [[ ! -x $prefix/bin/$program ]]; then
    echo "$program is missing from $prefix; delete that folder to install it again" >&2
    exit 1
  fi
  PATH=$prefix/bin:$PATH
}

# step DIR COMMAND... runs COMMAND in DIR.
step() {
  echo "==> $1: ${*:2}"
  (cd "$1" && "${@:2}")
}
