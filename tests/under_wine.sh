#!/bin/sh
# Runs the tests with Windows Python under Wine, apart from those that need a browser or Mitsuba.
# It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64. Arguments go to pytest.
set -eu
home=$PWD/build/windows
export WINEPREFIX="$home/prefix" WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b

if [ ! -e "$home/ready" ]; then
    mkdir -p "$home"
    wine winecfg -v win10
    micromamba create -y -q -p "$home/python" --platform win-64 -c conda-forge python=3.12
    rm "$home/python/DLLs/_wmi.pyd" # Wine cannot answer its queries.
    # Wine 8 lacks this library, and extensions written in Rust take their random numbers from it.
    printf 'EXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$home/bcryptprimitives.def"
    x86_64-w64-mingw32-ld --dll -e 0 -o "$home/python/bcryptprimitives.dll" "$home/bcryptprimitives.def"
    python3 -m venv "$home/tools"
    "$home/tools/bin/pip" install -q uv
    "$home/tools/bin/uv" pip install -q --python-platform x86_64-pc-windows-msvc --python-version 3.12 \
        --target "$home/python/Lib/site-packages" -r pyproject.toml --extra dev
    # Nor has it this function, without which Python copies files by itself.
    echo 'import _winapi; del _winapi.CopyFile2' >"$home/python/Lib/site-packages/sitecustomize.py"
    touch "$home/ready"
fi

# Python under Wine needs pipes for all three of its standard streams.
status=$(mktemp)
: | { PYTHONPATH="Z:$PWD" wine "$home/python/python.exe" -m pytest -n 2 -rs -p no:cacheprovider -k "not mitsuba" \
    --ignore tests/report/test_page.py --ignore tests/transport/test_against_mitsuba.py "$@" 2>&1 &&
    rm "$status"; } | cat
! rm "$status" 2>/dev/null
