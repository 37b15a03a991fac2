# shellcheck shell=bash
# Configures and builds in build/, saying nothing when there is nothing to do.

build=${root:?}/build
# Written after CMake succeeds: the checkout's path, the tools found, and the preset.
configured=$build/configured-with

require_build_packages() {
  local needs=(c++ cmake ninja)
  mapfile -t -O "${#needs[@]}" needs < <(packages_for build)
  if ! grep -qs '^UBUNTU_CODENAME=jammy' "${SAMEBITS_SYSTEM_ROOT:-}/etc/os-release"; then
    mapfile -t -O "${#needs[@]}" needs < <(packages_for fetch)
  elif [[ ! -d $build/_deps ]]; then
    say "Ubuntu 22.04 lacks Highway 1.0 and toml++: downloading them into build/ (3 MB; no sudo)"
  fi
  [[ $1 == default ]] || needs+=('<gmock/gmock.h>')
  require_packages "${needs[@]}"
}

# The CUDA compilers that kernels/cuda/Toolkit.cmake would see.
cuda_compilers() {
  command -v "${CUDACXX:-nvcc}" {"${CUDA_HOME:-}","${CUDA_PATH:-}",/usr/local/cuda}/bin/nvcc
}

# When this changes, as when a toolkit is installed later, the build is configured again.
tools_found() { { command -v cmake ninja || true; cuda_compilers || true; } | tr '\n' ' '; }

# CMake refuses a build folder that was made for a checkout at another path.
discard_moved_build() {
  [[ -f $build/CMakeCache.txt ]] || return 0
  local source
  source=$(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$build/CMakeCache.txt")
  [[ $source -ef $root ]] || rm -r "$build"
}

# configure PRESET [CMAKE_ARGUMENT...]. Each preset adds to the one before: default, dev, ci.
# Options stay in CMake's cache, so asking for an earlier preset again changes nothing.
configure() {
  local preset=$1 last=()
  shift
  [[ ! -f $configured || ! -f $build/build.ninja ]] || mapfile -t last <"$configured"
  if (($# == 0)) && [[ ${last[0]:-} == "$root" && ${last[1]:-} == "$(tools_found)" ]]; then
    case $preset:${last[2]:-} in default:* | dev:dev | *:ci) return ;; esac
  fi

  require_build_packages "$preset"
  say "configuring in $build"
  rm -f "$configured"
  discard_moved_build
  # Ninja may have left with the environment that it was found in.
  logged cmake -S "$root" --preset "$preset" -U CMAKE_MAKE_PROGRAM "$@" ||
    fail_with_log "CMake could not configure the build"
  printf '%s\n' "$root" "$(tools_found)" "$preset" >"$configured"
}

# Copies Ninja's output to the log, and shows progress once something is really compiled.
show_progress() {
  local line step='^\[([0-9]+/[0-9]+)\] (Building|Linking)' started=false
  while IFS= read -r line; do
    printf '%s\n' "$line"
    [[ $line =~ $step ]] || continue
    $started || say "building (the first time takes a few minutes)"
    started=true
    [[ ! -t 2 ]] || printf '  %s\r' "${BASH_REMATCH[1]}" >&2
  done >>"${log:?}"
  if $started && [[ -t 2 ]]; then printf '\033[K' >&2; fi
}

build_targets() {
  NINJA_STATUS='[%f/%t] ' ninja -C "$build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" \
    2>&1 </dev/null | show_progress || fail_with_log "the build failed"
}
