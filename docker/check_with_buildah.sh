#!/usr/bin/env bash
# Builds the real Dockerfile on a Debian base made on the spot, and runs the demo in it as an ordinary user.
# It needs root, buildah, debootstrap and 25 GB in TMPDIR, but no Docker engine and no image registry.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$(id -u)" != 0 ] || ! command -v buildah >/dev/null || ! command -v debootstrap >/dev/null; then
    echo "This needs root, buildah and debootstrap. On Debian: apt-get install buildah debootstrap" >&2
    exit 2
fi

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod a+x "$work"
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }

debootstrap --variant=minbase "${SUITE:-bookworm}" "$work/base"
# A network that re-signs its traffic needs this machine's own authorities, in pip and Python too.
mkdir -p "$work/base/usr/local/share"
[ ! -d /usr/local/share/ca-certificates ] || cp -rL /usr/local/share/ca-certificates "$work/base/usr/local/share/"
bundle=/etc/ssl/certs/ca-certificates.crt

base=$(buildah from scratch)
buildah add --quiet "$base" "$work/base" /
buildah config --env PIP_CERT=$bundle --env SSL_CERT_FILE=$bundle --env REQUESTS_CA_BUNDLE=$bundle "$base"
buildah commit --quiet --rm "$base" debian-base
buildah bud --pull-never --build-arg BASE_IMAGE=localhost/debian-base --file docker/Dockerfile --tag visaudit .

container=$(buildah from --pull-never localhost/visaudit)
# Hugging Face's own settings, such as a mirror or a longer timeout, hold inside too.
settings=()
for name in $(compgen -e | grep -E '^HF_(ENDPOINT|HUB_(DISABLE_XET|.*TIMEOUT))$'); do
    settings+=(--env "$name=${!name}")
done
buildah run --user 1000:1000 "${settings[@]}" "$container" -- make reproduce
