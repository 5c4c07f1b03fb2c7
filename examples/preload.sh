#!/bin/sh
# Profiles a program that knows nothing of sigprof, and prints its hottest functions.
#
#     examples/preload.sh [PROGRAM [ARGUMENT...]]
#
# The default is work.py under Debian's python3. The profile is left in ./cpu.prof.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
[ $# -gt 0 ] || set -- /usr/bin/python3 "$root/examples/work.py"
program=$(command -v "$1") || { echo "$1: no such program" >&2; exit 127; }

"$root/scripts/install-packages" gcc libc6-dev binutils google-perftools python3
cargo build --release --lib --no-default-features --manifest-path "$root/Cargo.toml" --target-dir "$target"

# The loader splits LD_PRELOAD at spaces, which the folder's name may have.
LD_LIBRARY_PATH=$target/release${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    LD_PRELOAD=libsigprof.so SIGPROF=cpu.prof,freq=1000 "$@"

report=$(google-pprof --text "$program" cpu.prof)
printf '%s\n' "$report" | head -n 15
