#!/usr/bin/env bash
# Install the committed project from a wheel and from a git URL, and run each outside the checkout.
set -euo pipefail
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
libraries=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

git clone --quiet . "$work/source"
.venv/bin/python -m build --wheel --outdir "$work" "$work/source" >"$work/build.log"
cd "$work"
for source in "$work"/*.whl "git+file://$checkout"; do
    "$checkout/.venv/bin/python" -m venv --clear env
    env/bin/pip install --quiet --no-deps "$source"
    site=$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    echo "$libraries" >"$site/dependencies.pth" # lends the dependencies, but not the editable tisim
    diff -r --exclude=__pycache__ --exclude={conf,scenarios,shipped} source/tisim "$site/tisim"
    for pair in conf:conf scenarios:scenarios predictors:shipped; do
        diff -r --exclude=__pycache__ "source/${pair%:*}" "$site/tisim/${pair#*:}"
    done
    env/bin/tisim run duration=5s
done
