#!/bin/sh
# The two test programs that neither PyPI nor conda-forge has: chromium, and promtool, which goes into the folder $1.
# Where this cannot install one, it says so, and that program's tests fail.
set -eu
bin=$1
missing() { ! command -v "$1" >/dev/null && [ ! -x "$bin/$1" ]; }
can_install() { command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; }

if (missing chromium || missing promtool) && can_install; then
    apt-get update -qq
fi
if missing chromium && can_install; then
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
fi
if missing promtool && command -v apt-get >/dev/null; then
    # Unpacked and not installed, since installing Debian's prometheus starts a server on every interface.
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    package=$(apt-cache search --names-only '^prom(tool|etheus)$' | sort -r | head -n 1 | cut -d ' ' -f 1)
    (cd "$scratch" && apt-get download -qq "$package" && dpkg -x ./*.deb .) && cp "$scratch/usr/bin/promtool" "$bin"
fi
for program in chromium promtool; do
    if missing $program; then echo "Some tests need $program on the PATH: install it with your package manager." >&2; fi
done
