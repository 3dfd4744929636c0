#!/usr/bin/env bash
# Sets up bandwatch as a service on 64-bit Raspberry Pi OS, or another Debian. Safe to run again.
set -euo pipefail
umask 022

usage() {
    cat <<'TEXT'
Usage: sudo deploy/install.sh COMMAND [--from SOURCE] [--root DIR]

  node [FILE]       run a node, with the file that `bandwatch enroll` wrote (needed the first time)
  center            run a fusion center
  upgrade           install the source afresh, and restart whatever is installed
  remove [--purge]  take it all away; keys, settings and history stay, unless --purge is given

  --from SOURCE     a checkout or a git URL; by default the checkout that holds this script
  --root DIR        install into this folder in place of /, and start nothing
TEXT
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# Does something to the running system, which an install into another root leaves alone.
on_live_system() {
    if [[ -z $root && -d /run/systemd/system ]]; then "$@"; fi
}

installed_roles() {
    for role in center node; do
        if [[ -e $root/etc/systemd/system/bandwatch-$role.service ]]; then echo "$role"; fi
    done
}

need_packages() {
    on_live_system apt-get update -qq
    on_live_system env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

fetch_source() {
    if [[ ! -d $source ]]; then
        command -v git >/dev/null || need_packages git ca-certificates
        git clone --quiet --depth 1 -- "$source" "$scratch/source" || fail "$source is no folder, and git cannot clone it"
        source=$scratch/source
    fi
    [[ -f $source/uv.lock && -d $source/deploy/system ]] || fail "$source is not a checkout of bandwatch"
    files=$source/deploy/system
}

# Builds beside the release that runs, so that a failure leaves that one as it was.
build_release() {
    local uv
    if ! uv=$(command -v uv); then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv ca-certificates
        python3 -m venv "$scratch/tools"
        "$scratch/tools/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check uv
        uv=$scratch/tools/bin/uv
    fi
    echo "Installing bandwatch from $source"
    release=$(mktemp -d "$prefix/release.XXXXXX")
    chmod 755 "$release"
    # The system's Python, because the services cannot see one in a home folder.
    UV_PROJECT_ENVIRONMENT=$release "$uv" sync --project "$source" --cache-dir "$scratch/cache" \
        --python /usr/bin/python3 --frozen --no-default-groups --no-editable --compile-bytecode
    # Each command loads its own libraries.
    for command in fusion node; do "$release/bin/bandwatch" "$command" --help >/dev/null; done
}

check_enrolment() {
    "$release/bin/python" - "$enrolment" <<'PYTHON'
import sys
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch_node.config import load_config

try:
    load_config(Path(sys.argv[1]))
except BandwatchError as error:
    sys.exit(f"install.sh: {error}")
PYTHON
}

add_service() {
    install -D -m 644 "$files/bandwatch-$1.sysusers" "$root/etc/sysusers.d/bandwatch-$1.conf"
    systemd-sysusers ${root:+"--root=$root"} "bandwatch-$1.conf"
    install -D -m 644 -t "$root/etc/systemd/system" "$files/bandwatch-$1.service"
}

add_dongle_access() {
    install -D -m 644 "$files/rtl-sdr.rules" "$root/etc/udev/rules.d/60-bandwatch.rules"
    install -D -m 644 "$files/blacklist.conf" "$root/etc/modprobe.d/bandwatch.conf"
    if [[ -d /sys/module/dvb_usb_rtl28xxu ]]; then
        on_live_system modprobe -r dvb_usb_rtl28xxu || echo "The television driver holds the dongle: reboot to free it."
    fi
    { on_live_system udevadm control --reload && on_live_system udevadm trigger --subsystem-match=usb; } ||
        echo "udev did not take the new rule: reboot to apply it."
}

# Users add settings to the installed file. Giving the same enrolment again keeps them.
add_enrolment() {
    if [[ -f $node_file ]]; then
        if [[ $enrolment -ef $node_file ]] || cmp -s "$enrolment" "$node_file.given"; then return; fi
        echo "The earlier $node_file is kept beside it, as a numbered backup."
    fi
    install -D -m 600 --backup=numbered "$enrolment" "$node_file"
    install -m 600 "$enrolment" "$node_file.given"
}

let_node_read_its_file() {
    local group
    group=$(awk -F: '$1 == "bandwatch-node" { print $3 }' "$root/etc/group")
    chown "0:$group" "$node_file"
    chmod 640 "$node_file"
}

switch_to_release() {
    ln -s "${release##*/}" "$scratch/current"
    mv -T "$scratch/current" "$prefix/current"
    install -D -m 755 -t "$root/usr/local/bin" "$files/bandwatch"
    on_live_system systemctl daemon-reload
}

# Drops the work of a failed run, or the release that a successful one replaced.
tidy() {
    find "$prefix" -mindepth 1 -maxdepth 1 \( -name 'release.*' -o -name 'scratch.*' \) \
        ! -name "$(readlink "$prefix/current" || echo none)" -exec rm -rf {} +
    rmdir --ignore-fail-on-non-empty "$prefix"
}

# Brings everything that is installed up to date, since the roles share one program. An argument adds that role.
install_all() {
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this system is 32-bit: write 64-bit Raspberry Pi OS to the card"
    mkdir -p "$prefix"
    trap tidy EXIT
    scratch=$(mktemp -d "$prefix/scratch.XXXXXX")
    fetch_source
    build_release
    if [[ -n $enrolment ]]; then
        check_enrolment
        add_enrolment
    fi
    for role in $({ installed_roles && printf '%s\n' "$@"; } | sort -u); do
        add_service "$role"
        if [[ $role == node ]]; then
            let_node_read_its_file
            add_dongle_access
        fi
    done
    switch_to_release
    for role in $(installed_roles); do
        on_live_system systemctl try-restart "bandwatch-$role"
    done
    for role in "$@"; do
        systemctl --quiet ${root:+"--root=$root"} enable "bandwatch-$role"
        on_live_system systemctl start "bandwatch-$role" || fail "it did not start: see journalctl -u bandwatch-$role"
    done
}

remove_all() {
    for role in $(installed_roles); do
        on_live_system systemctl stop "bandwatch-$role"
        systemctl --quiet ${root:+"--root=$root"} disable "bandwatch-$role"
    done
    rm -rf "$prefix"
    rm -f "$root"/etc/systemd/system/bandwatch-{center,node}.service "$root"/etc/sysusers.d/bandwatch-{center,node}.conf \
        "$root/etc/udev/rules.d/60-bandwatch.rules" "$root/etc/modprobe.d/bandwatch.conf" "$root/usr/local/bin/bandwatch"
    on_live_system systemctl daemon-reload
}

purge_data() {
    rm -rf "$root/etc/bandwatch" "$root"/var/lib/bandwatch-{center,node}
    for user in bandwatch-center bandwatch-node; do
        if grep -qs "^$user:" "$root/etc/passwd"; then userdel ${root:+--prefix "$root"} "$user"; fi
        # Whether userdel takes the group along depends on login.defs.
        if grep -qs "^$user:" "$root/etc/group"; then groupdel ${root:+--prefix "$root"} "$user"; fi
    done
}

action='' enrolment='' purge='' root=''
source=$(dirname "$(dirname "$(realpath "$0")")")
while (($#)); do
    case $1 in
    -h | --help) usage && exit ;;
    --from) source=${2:?--from needs a checkout or a git URL} && shift ;;
    --root) root=$(realpath -m "${2:?--root needs a folder}") && shift ;;
    --purge) purge=yes ;;
    -*) fail "there is no option $1: see --help" ;;
    *)
        if [[ -z $action ]]; then
            action=$1
        elif [[ $action == node && -z $enrolment ]]; then
            enrolment=$1
        else
            fail "$1 is one word too many: see --help"
        fi
        ;;
    esac
    shift
done
root=${root%/}
prefix=$root/opt/bandwatch
node_file=$root/etc/bandwatch/node.toml

[[ $action =~ ^(node|center|upgrade|remove)$ ]] || { usage >&2 && exit 2; }
[[ -z $purge || $action == remove ]] || fail "--purge goes with remove"
((EUID == 0)) || fail "run it with sudo"

case $action in
node)
    [[ -n $enrolment || -f $node_file ]] || fail "name the node's file, which \`bandwatch enroll NAME\` writes on the center"
    [[ -z $enrolment || -f $enrolment ]] || fail "there is no file $enrolment"
    install_all node
    echo "The node is installed. Its settings are in $node_file. Follow it with: journalctl -fu bandwatch-node"
    ;;
center)
    install_all center
    echo "The center is installed. Its page is at http://127.0.0.1:8580. Add a node with: sudo bandwatch enroll NAME"
    ;;
upgrade)
    [[ -n $(installed_roles) ]] || fail "nothing is installed: begin with \`node FILE\` or \`center\`"
    install_all
    echo "Upgraded."
    ;;
remove)
    remove_all
    if [[ -n $purge ]]; then
        purge_data
        echo "Removed, with all keys, settings and history."
    else
        echo "Removed. Keys, settings and history stay in /etc/bandwatch and /var/lib/bandwatch-*; --purge deletes them."
    fi
    ;;
esac
