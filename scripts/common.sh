# Shared by the scripts, which run from the top of the checkout.

BUILD_PACKAGES="g++ cmake ninja-build pkg-config libboost-dev libboost-context-dev libcli11-dev
  libdlpack-dev libfmt-dev libhiredis-dev libmsgpack-cxx-dev libssl-dev libxxhash-dev
  libyaml-cpp-dev libzstd-dev nlohmann-json3-dev zlib1g-dev"
LOWERING_PACKAGES="liblld-22-dev libmlir-22-dev llvm-22-dev"
# The same from conda-forge, for systems that do not offer them.
CONDA_LOWERING_PACKAGES="lld=22.1 llvmdev=22.1 mlir=22.1"
CONDA_TEST_PACKAGES="gmock gtest onednn rapidcheck redis-server"
# What the tests need in order to be built.
TEST_FRAMEWORK_PACKAGES="libdnnl-dev libgmock-dev libgtest-dev librandom123-dev librapidcheck-dev"
# LLVM is the authority that the architecture definitions are tested against.
TEST_PACKAGES="$BUILD_PACKAGES $LOWERING_PACKAGES $TEST_FRAMEWORK_PACKAGES dpkg-dev file git
  libclang-common-22-dev llvm-22 python3 redis-server"
if [ ! -d "${ROCM_PATH:-/opt/rocm}" ]; then
  TEST_PACKAGES="$TEST_PACKAGES libamdhip64-dev libamd-comgr-dev rocm-device-libs"
fi
SANITIZE_PACKAGES="clang-22 libclang-rt-22-dev lld-22"
LINT_PACKAGES="$SANITIZE_PACKAGES clang-format-22 clang-tidy-22 git libclang-22-dev python3"

# Prints a line, and keeps it for the summary that .ci/run ends with.
report() {
  echo "$*"
  [ -z "${KILN_CI_SUMMARY:-}" ] || echo "$*" >>"$KILN_CI_SUMMARY"
}

# stage NAME COMMAND... runs the command in a subshell, and reports its time and any failure.
stage() (
  stage_name=$1
  stage_start=$(date +%s)
  shift
  trap 'report_stage $?' EXIT
  "$@"
)

report_stage() {
  outcome=
  [ "$1" = 0 ] || outcome=", FAILED"
  # In a pipe, times would speak of a new subshell.
  times_file=$(mktemp)
  times >"$times_file"
  cpu=$(awk -F '[ms ]+' 'NR == 2 { print int(60 * ($1 + $3) + $2 + $4) }' "$times_file")
  rm "$times_file"
  report "$(printf '%-28s %5d s, %5d s of CPU%s' "$stage_name" $(($(date +%s) - stage_start)) \
    "$cpu" "$outcome")"
}

is_installed() {
  [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

all_installed() {
  for package in "$@"; do is_installed "$package" || return; done
}

# Installs those of the packages that are missing and that apt offers, and names the rest.
install_packages() {
  command -v apt-get >/dev/null || return 0
  ! all_installed "$@" || return 0
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  $as_root apt-get update -qq

  offered=
  for package in "$@"; do
    if is_installed "$package"; then continue; fi
    if LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then
      offered="$offered $package"
    else
      echo "This system does not offer $package."
    fi
  done
  [ -n "$offered" ] || return 0
  echo "Installing:$offered"
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $offered >/dev/null
}

# install_from_conda FOLDER PACKAGE... For what Debian lacks.
install_from_conda() {
  prefix=$1
  shift
  if [ -e "$prefix/installed" ]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba; going on without conda-forge's" "$@"
    return
  fi
  echo "Installing from conda-forge, in $prefix:" "$@"
  micromamba create --yes --quiet --prefix "$PWD/$prefix" --override-channels --channel conda-forge "$@"
  touch "$prefix/installed"
}

# What the Python module is built, tested and linted with. Debian 12 has no nanobind.
MODULE_PYTHON=$PWD/.cache/python-module/bin/python
install_python_tools() {
  install_from_conda .cache/python-module python=3.12 nanobind=2.12 numpy=2 pip pytest \
    scikit-build-core=1.1
  install_from_conda .cache/python mypy=2.3 ruff=0.16
}

# Prints CMake's switch for the module.
can_build_module() {
  if [ -x "$MODULE_PYTHON" ]; then echo ON; else echo OFF; fi
}

# Gets from conda-forge what the system's packages left out, and points this shell's builds at it.
# Arguments name more of its packages, for a system that lacks even the compiler and libraries.
complete_from_conda() {
  if [ -n "${CONDA_PREFIX:-}" ] && [ -e "$CONDA_PREFIX/include/mlir" ]; then return; fi
  if ! all_installed $BUILD_PACKAGES; then
    install_from_conda .cache/toolchain --file environment.yml
    if [ ! -e .cache/toolchain/installed ]; then
      echo "Going on with what is installed. docs/installing.md lists what kiln needs."
      return
    fi
    [ $# = 0 ] || micromamba install --yes --quiet --prefix "$PWD/.cache/toolchain" \
      --override-channels --channel conda-forge "$@"
    set +u # The compilers' activation scripts read unset variables.
    eval "$(micromamba shell activate --shell posix --prefix "$PWD/.cache/toolchain")"
    set -u
  elif ! all_installed $LOWERING_PACKAGES && [ -z "${KILN_LLVM_ROOT:-}" ]; then
    install_from_conda .cache/llvm-22 $CONDA_LOWERING_PACKAGES
    if [ -e .cache/llvm-22/installed ]; then
      export KILN_LLVM_ROOT="$PWD/.cache/llvm-22"
    else
      report "NOTICE: without MLIR 22, this kiln generates no convolutions or GEMMs. To add it," \
        "install micromamba or apt.llvm.org's $LOWERING_PACKAGES, or set KILN_LLVM_ROOT, and run this again."
    fi
  fi
}

# build FOLDER [TARGET...]. Ninja's default of more jobs than cores only costs memory here.
build() {
  folder=$1
  shift
  ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}

# configure_and_build PRESET [TARGET...], for the presets that build in build-PRESET.
configure_and_build() {
  preset=$1
  shift
  cmake --preset "$preset" --log-level=WARNING
  build "build-$preset" "$@"
}

# run_tests FOLDER [ARGUMENT...]. Many tests only wait, so there is one more job than cores.
run_tests() {
  folder=$1
  shift
  ctest --test-dir "$folder" --parallel $(($(nproc) + 1)) --output-on-failure "$@"
}
