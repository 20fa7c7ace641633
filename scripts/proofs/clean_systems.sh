#!/usr/bin/env bash
# Installs what a release offers in clean roots, as a user who is not root, and runs the README's
# test and the command line there.
#
#   scripts/proofs/clean_systems.sh [CASE...]    # default: all of those below
#
#   wheel-bookworm wheel-trixie   the wheel on Debian 12 and 13, with no compiler
#   wheel-oldest                  the same with glibc 2.34, GCC 11's libstdc++ and Python 3.10
#   source-bookworm source-trixie `pip install git+URL` of the last commit; then the .deb is built
#                                 there, and root installs it on another clean system
#   source-oldest                 `pip install git+URL` with the compiler of environment.yml
#
# Needs root, debootstrap and micromamba. WHEELS names a folder that build_wheel.sh has filled.
# shellcheck source=scripts/proofs/outside.sh
source "$(dirname "$0")/outside.sh"

# in_root ROOT USER COMMAND... has mounts of its own, which end with it.
in_root() {
  mkdir -p "$1"/{dev,proc,ccache}
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --mount-proc="$1/proc" sh -ec '
    mount --rbind /dev "$2/dev" && mount --bind "$1" "$2/ccache"
    root=$2 user=$3 && shift 3
    exec chroot --userspec="$user" "$root" /usr/bin/env -i HOME=/home/user CCACHE_DIR=/ccache \
      DEBIAN_FRONTEND=noninteractive PATH=/home/user/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"' \
    sh "$(shared_ccache)" "$@"
}
as_user() { in_root "$1" $nobody "${@:2}"; }

quietly() { "$@" >log 2>&1 || fail "$*: $(tail -n 30 log)"; }

install_packages() {
  quietly in_root "$1" 0:0 apt-get update
  quietly in_root "$1" 0:0 apt-get install -y --no-install-recommends "${@:2}"
}

# Gives the root $1 a user, who has the tests and a virtual environment of the Python $2. That
# borrows the package's dependencies from the system, so nothing is downloaded.
add_user() {
  install -d -o ${nobody%:*} "$1/home/user"
  write_pytest_example "$1/home/user"
  sed -n '/^def test_matmul/,/^[^ d]/{/^[ d]/p}' "$repo/README.md" >"$1/home/user/test_readme.py"
  as_user "$1" "$2" -m venv --system-site-packages --without-pip /home/user/venv
}
pip_install=(python -m pip install --no-index --no-deps --no-build-isolation)

# Makes the root $2 from the Debian release $1, with Python.
make_debian() {
  cp -a "$(debian_root "$1")" "$2"
  install_packages "$2" python3-{numpy,pip,protobuf,pytest,venv}
  add_user "$2" python3
}

# Makes the root $1, with the Python $2. Neither Debian nor conda-forge has a whole system with
# those libraries, so it is put together.
make_oldest() {
  local libraries python
  libraries=$(environment oldest_libraries)
  python=$(environment oldest_python)
  cp -aT "$libraries/x86_64-conda-linux-gnu/sysroot" "$1"
  cp -a "$python" "$1/python"
  rm "$1"/python/lib/lib{stdc++,gcc_s}.so*
  cp -L "$libraries"/lib/lib{stdc++.so.6,gcc_s.so.1} "$python/lib/libz.so.1" "$1/lib64"
  ln -s /python/bin/{env,od} "$1/usr/bin"
  install -d -m 1777 "$1/tmp"
  mkdir "$1/bin" && ln -s /python/bin/bash "$1/bin/sh"
  add_user "$1" "$2"
}

# Tries the Python package in the root $1. $2 says where it came from.
check_package() {
  quietly as_user "$1" python -m pytest /home/user/test_{example,readme}.py
  grep -q '2 passed' log || fail "$2: $(cat log)"
  check_example "the fixture of $2" cat "$1/home/user/printed"
  check_example "the command of $2" as_user "$1" sh -c "$cli_example"
  quietly as_user "$1" tensorwell-server --version
  quietly as_user "$1" tensorwell selftest
}

prove_wheel() {
  [[ -n ${WHEELS:-} ]] || quietly "$repo/scripts/build_wheel.sh" "${WHEELS:=$work/wheels}"
  if [[ $1 == oldest ]]; then make_oldest root /python/bin/python; else make_debian "$1" root; fi
  if as_user root sh -c 'command -v cc c++'; then fail "the root has a compiler"; fi
  # It gets both wheels, and must choose the one with the engine.
  cp -r "$WHEELS" root/wheels && chmod -R a+rX root/wheels
  SECONDS=0
  quietly as_user root "${pip_install[@]}" --find-links /wheels tensorwell
  echo "The wheel took $SECONDS s to install."
  check_package root "the wheel on $1"
}

# Installs the last commit in `root`, as $1. The other arguments are variables for the build.
install_from_git() {
  # pip would download its build backend, which is pure Python.
  local tools
  tools=$("$repo/scripts/environment.sh" "$repo/scripts/wheel/tools.yml")
  cp -r "$tools"/lib/python3.??/site-packages/{packaging,pathspec,scikit_build_core}* \
    root/home/user/venv/lib/python3.??/site-packages
  chown -R $nobody root/src
  quietly as_user root CCACHE_BASEDIR=/tmp CXX=c++ CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    SKBUILD_BUILD_DIR=build "${@:2}" "${pip_install[@]}" git+file:///src
  check_package root "pip install git+URL on $1"
}

prove_source_without_debian() {
  local conda
  conda=$("$repo/scripts/environment.sh" "$repo/environment.yml")
  mkdir -p "root$conda" && cp -aT "$conda" "root$conda" # It knows its own path.
  make_oldest root "$conda/bin/python"
  git clone --quiet "$repo" root/src
  install_from_git oldest PATH="/home/user/venv/bin:$conda/bin:/python/bin" \
    GIT_EXEC_PATH=/python/libexec/git-core CMAKE_ARGS="-DCMAKE_PREFIX_PATH=$conda"
}

prove_source() {
  if [[ $1 == oldest ]]; then
    prove_source_without_debian
    return
  fi
  make_debian "$1" root
  git clone --quiet "$repo" root/src
  quietly in_root root 0:0 /src/scripts/setup.sh build
  install_packages root git
  install_from_git "$1"

  quietly as_user root /src/scripts/build_deb.sh
  cp -a "$(debian_root "$1")" other
  cp root/src/dist/*.deb other/tmp/tensorwell.deb
  install_packages other /tmp/tensorwell.deb
  quietly as_user other tensorwell-server --version
  check_example "the .deb on $1" as_user other sh -c "$cli_example"

  # The packages that it recommends must be all that find_package needs.
  read -ra recommended < <(dpkg-deb --field other/tmp/tensorwell.deb Recommends | tr -d ,)
  install_packages other cmake g++ make "${recommended[@]}"
  cp -r "$repo/examples/cmake" other/example
  quietly as_user other sh -c 'cmake -S /example -B /tmp/build && cmake --build /tmp/build'
  check_example "find_package with the .deb on $1" as_user other /tmp/build/example

  # The .deb has no Python package. The pure client finds its server on PATH.
  install_packages other python3-{grpcio,numpy,pip,protobuf,pytest,setuptools,venv,wheel}
  add_user other python3
  cp -a root/src/client/python other/home/user/client
  quietly as_user other "${pip_install[@]}" /home/user/client
  check_package other "the pure client with the .deb on $1"
}

(($#)) || set -- {wheel,source}-{bookworm,trixie,oldest}
for name; do
  [[ $name =~ ^(wheel|source)-(bookworm|trixie|oldest)$ ]] || fail "there is no case $name"
done
for name; do
  "prove_${name%-*}" "${name#*-}"
  rm -rf --one-file-system root other
done
