# shellcheck shell=bash
# System packages: finds what is missing, and installs it with apt or says how to.

package_table=${root:?}/scripts/lib/packages.txt

# package_names SOUGHT prints its apt, dnf and pacman names.
package_names() {
  local row
  while read -ra row; do
    if [[ ${row[0]:-} == "$1" ]]; then echo "${row[@]:2:3}"; fi
  done <"$package_table"
}

# packages_for USE prints what is sought in each row with that use.
packages_for() {
  local sought use
  while read -r sought use _; do
    if [[ $sought != '#' && $use == "$1" ]]; then echo "$sought"; fi
  done <"$package_table"
}

have_header() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    [[ ! -f $prefix/include/$1 ]] || return 0
  done
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | cxx -E -x c++ - &>/dev/null
}

# As for CMake, $CXX may hold arguments too.
cxx() { ${CXX:-c++} "$@"; }

is_present() {
  case $1 in
    \<*\>) have_header "${1:1:-1}" ;;
    c++) cxx --version &>/dev/null ;;
    python-venv) python3 -I -c 'import ensurepip, venv' &>/dev/null ;;
    *) have "$1" ;;
  esac
}

apt_size() {
  local plan download='Need to get ([0-9.,]+ .?B)' disk='operation, ([0-9.,]+ .?B)'
  plan=$(LC_ALL=C apt-get install --print-uris --yes --no-install-recommends "$@" 2>&1) || true
  if [[ $plan =~ $download.*$disk ]]; then
    echo "${BASH_REMATCH[1]} to download, ${BASH_REMATCH[2]} on disk"
  else
    echo "at most about 150 MB to download, 600 MB on disk"
  fi
}

# Asks for a password only if somebody is there to type it.
can_sudo() {
  have sudo && { sudo -n true 2>/dev/null || { [[ -t 0 && -t 2 ]] && sudo -v; }; }
}

install_with_apt() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  if [[ $(id -u) == 0 ]]; then
    say "installing with apt: $* ($(apt_size "$@"); as root, so without sudo)"
  else
    say "installing with apt: $* ($(apt_size "$@"); needs sudo)"
    can_sudo || fail "cannot use sudo here. Run this, or have an administrator run it, and" \
      "start again:"$'\n'"  sudo apt-get update && sudo apt-get install $*"
    apt=(sudo -n "${apt[@]}")
  fi
  # One broken third-party source fails the update, yet the packages may still be there.
  logged "${apt[@]}" update || true
  logged "${apt[@]}" install --yes --no-install-recommends "$@" ||
    fail_with_log "apt could not install $*"
}

# require_packages SOUGHT... takes entries of the table's first column.
require_packages() {
  local key names apt=() dnf=() pacman=()
  for key; do
    is_present "$key" && continue
    read -ra names <<<"$(package_names "$key")"
    apt+=("${names[0]}") dnf+=("${names[1]}") pacman+=("${names[2]}")
  done
  ((${#apt[@]} > 0)) || return 0

  local advice="packages are missing. Install them, and start again:"$'\n'
  if have apt-get; then
    install_with_apt "${apt[@]}"
    hash -r
  elif have dnf; then
    fail "$advice  sudo dnf install ${dnf[*]}"
  elif have pacman; then
    fail "$advice  sudo pacman -S --needed ${pacman[*]}"
  else
    fail "$advice  ${apt[*]} (Debian's names; there is no apt, dnf or pacman here)"
  fi
}
