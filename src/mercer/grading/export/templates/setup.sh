#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
[ -d "$root/source" ] || root=$(dirname "$root")
umask 022  # students' code runs as another user, who must be able to read NumPy

if ! python3 -c "import ctypes, ensurepip; ctypes.CDLL('libseccomp.so.2')" 2>/dev/null; then
    apt-get update
    apt-get install -y python3 python3-venv libseccomp2
fi
python3 -m venv "$root/venv"
"$root/venv/bin/python" -m pip install --no-cache-dir -r "$root/source/requirements.txt"
"$root/venv/bin/python" -m compileall -q "$root/source/lib"
