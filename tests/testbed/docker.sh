#!/bin/bash
# A real Docker engine for the tests, with no registry. Needs root.
#   docker.sh up      installs what is missing, starts it, and prints its DOCKER_HOST
#   docker.sh down    ends it with all that it runs
# It has namespaces of its own, with no link to the outside, and sees none of the files under /tmp or /run.
set -euo pipefail
self=$(realpath "$0")
place=${PROVEOUT_TESTBED:-/var/tmp/proveout-testbed}
export DOCKER_HOST=unix://$place/docker.sock

install() {
    local program missing=
    for program in dockerd debootstrap iptables ip tini; do command -v $program >/dev/null || missing=yes; done
    [ -z "$missing" ] && [ -x /bin/busybox ] ||
        sh "$(dirname "$self")/../../scripts/apt-install.sh" docker.io debootstrap iptables iproute2 tini busybox-static
    # Debian 13 has the client in a package of its own.
    command -v docker >/dev/null || sh "$(dirname "$self")/../../scripts/apt-install.sh" docker-cli
    [ ! -f "$place/debian.tar" ] || return 0
    rm -rf "$place/debian"
    debootstrap --variant=minbase --include=python3,ca-certificates bookworm "$place/debian" >"$place/debootstrap.log"
    rm -f "$place"/debian/var/cache/apt/archives/*.deb "$place"/debian/var/lib/apt/lists/*_*
    tar -C "$place/debian" --numeric-owner -cf "$place/debian.part" .
    mv "$place/debian.part" "$place/debian.tar"
}

# Process 1 of the namespaces. Its cgroups are the caller's, so the caller's limits still hold.
inside() {
    local controllers folder
    ip link set lo up
    for folder in /run /tmp; do mount -t tmpfs tmpfs $folder; done
    umount -R /sys
    mount -t sysfs sysfs /sys
    if ! grep -qv '^0::' /proc/self/cgroup; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
    else
        mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
        while IFS=: read -r _ controllers _; do
            folder=/sys/fs/cgroup/${controllers#name=}
            [ -n "$controllers" ] || continue
            mkdir "$folder"
            mount -t cgroup -o "$([[ $controllers = name=* ]] && echo none,)$controllers" cgroup "$folder"
        done </proc/self/cgroup
    fi
    echo 'nameserver 127.0.0.1' >/run/resolv.conf
    mount --bind /run/resolv.conf /etc/resolv.conf
    mount --make-rshared /
    echo '{}' >/run/daemon.json
    exec env -i PATH="$PATH" tini -- dockerd --config-file /run/daemon.json --host "$DOCKER_HOST" \
        --data-root "$place/data" --exec-opt native.cgroupdriver=cgroupfs --oom-score-adjust 0
}

is_up() { docker version >/dev/null 2>&1; }

import_image() {
    docker image inspect "$1" >/dev/null 2>&1 || docker import -c 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin' - "$1"
}

up() {
    mkdir -p "$place"
    exec 9>"$place/lock"
    flock 9
    install
    if ! is_up; then
        rm -f "$place/docker.sock"
        setsid -f unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
            bash "$self" inside </dev/null >"$place/dockerd.log" 2>&1 9>&-
        for _ in $(seq 300); do is_up && break; sleep 0.2; done
        is_up || { tail -20 "$place/dockerd.log"; exit 1; }
    fi
    import_image testbed/debian <"$place/debian.tar"
    # No Python, no Node, and no C library.
    mkdir -p "$place"/bare/{bin,etc}
    cp /bin/busybox "$place/bare/bin/"
    chroot "$place/bare" /bin/busybox --install -s /bin
    tar -C "$place/bare" -cf "$place/bare.tar" .
    import_image testbed/bare <"$place/bare.tar"
}

down() {
    pkill -f -- "^dockerd .*--host $DOCKER_HOST" || return 0
    while pgrep -f -- "^dockerd .*--host $DOCKER_HOST" >/dev/null; do sleep 0.2; done
}

case ${1:-} in
up) up >&2; echo "$DOCKER_HOST" ;;
down | inside) "$1" ;;
*) echo "usage: docker.sh up|down" >&2 && exit 2 ;;
esac
