#!/bin/sh
# Installs Debian packages without starting or enabling the services that come with them. Needs root.
set -eu
export DEBIAN_FRONTEND=noninteractive
packages=" $* "
policy=/usr/sbin/policy-rc.d
kept=$policy.before-proveout
mark="# Left by Proveout's set-up while it installs packages."

exists() { [ -e "$1" ] || [ -L "$1" ]; }

restore_policy() {
    if grep -qsxF "$mark" "$policy"; then rm "$policy"; fi
    if exists "$kept" && ! exists "$policy"; then mv "$kept" "$policy"; fi
}

# The policy holds a service back only until the next boot.
disable_nats_server() {
    case $packages in *" nats-server "*) ;; *) return 0 ;; esac
    [ -e /lib/systemd/system/nats-server.service ] || return 0
    DPKG_MAINTSCRIPT_PACKAGE=nats-server deb-systemd-helper disable nats-server.service
}

# A run that was killed may have left its policy in place.
restore_policy
# Also when apt fails: it may have installed nats-server first, and then the next set-up does not come here.
trap 'restore_policy; disable_nats_server' EXIT
trap 'exit 1' HUP INT TERM
if exists "$policy"; then mv "$policy" "$kept"; fi
printf '#!/bin/sh\n%s\nexit 101\n' "$mark" >"$policy"
chmod +x "$policy"

apt-get update -qq
apt-get install -y -qq --no-install-recommends "$@" >/dev/null
