#!/bin/sh
# Usage: scripts/sysroot.sh FOLDER ARCHITECTURE PACKAGE...
#
# Unpacks packages of Debian 13, without their dependencies, into FOLDER. They come from the Debian
# mirror in this machine's apt sources, and apt checks their signatures. It does so with lists and a
# cache of its own, so the machine is left as it was, and root is not needed.
# PLAIT_DEBIAN_RELEASE names another release. cmake/Sysroot.cmake lets Debian 12 link the archives.
set -eu
release=${PLAIT_DEBIAN_RELEASE:-trixie}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

say() { printf 'sysroot: %s\n' "$*" >&2; }

[ $# -ge 3 ] || { say "usage: $0 FOLDER ARCHITECTURE PACKAGE..."; exit 2; }
folder=$1
architecture=$2
shift 2

# The stamp is written last, so an interrupted run is taken up again.
stamp="$release $architecture $*"
[ "$(cat "$folder/stamp" 2> /dev/null)" != "$stamp" ] || exit 0

# The first source of a Debian release itself, rather than of its updates. It needs no lists.
mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 2> /dev/null |
  awk '$1 ~ /^(bookworm|trixie|forky|sid|(old|un)?stable|testing)$/ && $2 ~ /debian\/?$/ { print $2; exit }')
mirror=${PLAIT_DEBIAN_MIRROR:-$mirror}
[ -n "$mirror" ] || { say "apt's sources name no Debian mirror; set PLAIT_DEBIAN_MIRROR"; exit 1; }
[ -f $keyring ] || { say "there is no $keyring; install debian-archive-keyring"; exit 1; }

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir "$state/lists" "$state/cache" "$state/none"
echo "deb [arch=$architecture signed-by=$keyring] $mirror $release main" > "$state/sources.list"

# The machine's settings still apply, for the sake of its proxy, but not its hooks.
cat > "$state/apt.conf" << END
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Cache "$state/cache";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/none";
Dir::State::Lists "$state/lists";
Dir::State::status "/dev/null";
END

say "unpacking into $folder, for $architecture: $*"
apt-get -qq -c "$state/apt.conf" update --error-on=any
(cd "$state" && apt-get -qq -c apt.conf download "$@")
mkdir -p "$folder"
for package in "$state"/*.deb; do dpkg --extract "$package" "$folder"; done
echo "$stamp" > "$folder/stamp"
