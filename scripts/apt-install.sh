#!/bin/sh
# Installs Debian packages without starting or enabling the services that come with them. Needs root.
set -eu
export DEBIAN_FRONTEND=noninteractive
policy=/usr/sbin/policy-rc.d
kept=$policy.before-proveout

restore_policy() {
    rm -f "$policy"
    if [ -e "$kept" ] || [ -L "$kept" ]; then mv "$kept" "$policy"; fi
}

if [ -e "$policy" ] || [ -L "$policy" ]; then mv --no-clobber "$policy" "$kept" || rm "$policy"; fi
trap restore_policy EXIT
trap 'exit 1' HUP INT TERM
printf '#!/bin/sh\nexit 101\n' >"$policy"
chmod +x "$policy"

apt-get update -qq
apt-get install -y -qq --no-install-recommends "$@" >/dev/null

# The policy holds a service back only until the next boot.
case " $* " in
*" nats-server "*) DPKG_MAINTSCRIPT_PACKAGE=nats-server deb-systemd-helper disable nats-server.service ;;
esac
