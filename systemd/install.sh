#!/bin/bash
set -euo pipefail
shopt -s inherit_errexit
umask 022

usage() {
    cat <<'END'
Usage: sudo systemd/install.sh [OPTIONS]

Installs or upgrades slopegate from this checkout or bundle. It is safe to run again.

  --root FOLDER         Try it under FOLDER: nothing outside is changed, and nothing is started.
  --make-bundle FOLDER  Install nothing, but gather what a gateway with no network needs.
  --rollback            Go back to the release before the last upgrade.
  --no-model            Leave out the model pack; memory then searches by keyword.
  --no-backup           Upgrade without backing up first.
  --python PROGRAM      The Python to use. Default: python3.
END
}

source_dir=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
# shellcheck source=systemd/release.sh
source "$source_dir/systemd/release.sh"

UNITS=(slopegate.service slopegate-web.service slopegate-collect.service)
root="" bundle="" python=python3 rollback=false with_model=true with_backup=true

read_options() {
    while (($#)); do
        case $1 in
        --root | --make-bundle | --python)
            [[ -n ${2:-} ]] || misuse "$1 needs a value"
            case $1 in
            --root) root=$(realpath -m -- "$2") && root=${root%/} ;;
            --make-bundle) bundle=$(realpath -m -- "$2") ;;
            --python) python=$2 ;;
            esac
            shift
            ;;
        --root=* | --make-bundle=* | --python=*) set -- "$1" "${1%%=*}" "${1#*=}" "${@:2}" ;;
        --rollback) rollback=true ;;
        --no-model) with_model=false ;;
        --no-backup) with_backup=false ;;
        -h | --help) usage && exit ;;
        *) misuse "unknown option $1" ;;
        esac
        shift
    done
    if [[ -n $bundle ]] && $rollback; then misuse "--make-bundle and --rollback do not go together"; fi
}

misuse() {
    printf 'install.sh: %s. See --help.\n' "$1" >&2
    exit 2
}

has_manager() { [[ -z $root && -d /run/systemd/system ]]; }

# Runs a release's command as the service does, so that what it writes is the service's.
as_service() {
    local command=(env -u SLOPEGATE_MODEL_DIR -u TMPDIR -C / "$1/bin/slopegate" --config "$config" "${@:2}")
    if [[ -z $root ]]; then runuser -u slopegate -- "${command[@]}"; else "${command[@]}"; fi
}

point_link() {
    ln -sfn "$1" "$2.new"
    mv -T "$2.new" "$2"
}

# make_folder MODE OWNER FOLDER. Its group is the service's.
make_folder() {
    mkdir -p "$3"
    ((EUID)) || chown "$(id_of "$2" passwd):$(id_of slopegate group)" "$3"
    chmod "$1" "$3"
}

# From the files under --root, which this system knows nothing of. A name that is absent there is root.
id_of() { awk -F: -v name="$1" '$1 == name { id = $3 } END { print id + 0 }' "$root/etc/$2"; }

create_user_and_folders() {
    install -D -m 644 "$source_dir/systemd/slopegate.sysusers" "$root/etc/sysusers.d/slopegate.conf"
    ((EUID)) || systemd-sysusers ${root:+"--root=$root"} "$root/etc/sysusers.d/slopegate.conf"
    make_folder 2750 root "${config%/*}"
    make_folder 2770 slopegate "$state"
    make_folder 2770 slopegate "$backups"
}

write_settings() {
    local text zone site
    [[ -e ${config%/*}/collect.env ]] || install -m 640 "$source_dir/systemd/collect.env" "${config%/*}"
    [[ ! -e $config ]] || return 0
    zone=$(readlink /etc/localtime || true)
    [[ $zone == */zoneinfo/* ]] && zone=${zone##*/zoneinfo/} || zone=UTC
    # Every new Pi has the same host name, and two sites with one id evict each other from a broker.
    site=site-$(od -An -N3 -tx1 /dev/urandom | tr -d ' ')
    text=$(<"$source_dir/systemd/config.toml")
    text=${text/@SITE@/"$site"} text=${text/@ZONE@/"$zone"} text=${text/@STATE@/"$state"}
    (umask 027 && printf '%s\n' "$text" >"$config.new")
    mv "$config.new" "$config"
}

back_up() {
    local file
    file=$backups/before-$(date -u +%Y%m%dT%H%M%SZ).backup
    say "Backing up to $file"
    as_service "$home/current" backup "$file" ||
        fail "the backup failed, so the old release stays in use. Fix the cause, or add --no-backup."
    echo "$file" >"$home/current/LAST_BACKUP"
}

get_model() {
    local from=()
    if is_bundle; then
        [[ -d $source_dir/model ]] || return 0
        # The service's user cannot read a bundle in a home folder or on a stick.
        cp -r "$source_dir/model" "$scratch/model"
        chmod -R a+rX "$scratch"
        from=(--from "$scratch/model")
    fi
    as_service "$1" model fetch "${from[@]}" ||
        say "No model pack: alarms work, and memory searches by keyword. Later, run: slopegate model fetch"
}

# The units come from the release itself, so that going back brings the old ones back.
switch_to() {
    local name=$1 before unit
    before=$(readlink "$home/current" || true)
    for unit in "${UNITS[@]}"; do
        install -D -m 644 "$home/$name/systemd/$unit" "$root/etc/systemd/system/$unit"
    done
    install -D -m 644 -t "$root/etc/udev/rules.d" "$home/$name/systemd/70-slopegate.rules"
    mkdir -p "$root/usr/local/bin"
    point_link "$home/current/bin/slopegate" "$root/usr/local/bin/slopegate"
    [[ -n $before ]] || systemctl --quiet ${root:+"--root=$root"} enable slopegate.service
    [[ -z $before || $before == "$name" ]] || point_link "$before" "$home/previous"
    point_link "$name" "$home/current"
    sync -f "$home"
}

# Fails if the daemon does not report ready. A unit that people disabled is not started.
start_services() {
    local verb=$1
    has_manager || return 0
    systemctl daemon-reload
    if udevadm control --reload; then udevadm trigger --subsystem-match=tty; fi
    if systemctl --quiet is-enabled slopegate.service; then
        systemctl "$verb" slopegate.service || return
    elif [[ $verb == restart ]]; then
        systemctl try-restart slopegate.service || return
    fi
    [[ $verb != restart ]] || systemctl try-restart "${UNITS[@]:1}" || true
}

remove_old_releases() {
    local release
    for release in "$home"/releases/*; do
        [[ $release -ef $home/current || $release -ef $home/previous ]] || rm -rf "$release"
    done
}

install_release() {
    local name verb=restart first=true
    name=$(release_name)
    name=releases/$name-$(platform)
    [[ ! -L $home/current ]] || first=false
    [[ $(readlink "$home/current") != "$name" ]] || verb=start
    [[ -f $home/$name/COMPLETE ]] || build_release "$home/$name"
    create_user_and_folders
    write_settings
    as_service "$home/$name" config check ||
        fail "this release refuses the configuration, so it was not put in use. Correct it and run again."
    if ! $first && [[ $verb == restart ]] && $with_backup; then back_up; fi
    if $with_model; then get_model "$home/$name"; fi
    switch_to "$name"
    start_services "$verb" ||
        fail "the daemon did not start: NOTHING IS PATROLLED. See: journalctl -u slopegate. Go back with --rollback."
    remove_old_releases
    say "${name#*/} is installed"
    if $first; then
        say "Next: sudo usermod -aG slopegate,dialout ${SUDO_USER:-USER}; sudo slopegate init --add"
    elif [[ $verb == restart ]]; then
        say "To go back: sudo $home/current/systemd/install.sh${root:+ --root $root} --rollback"
    fi
}

roll_back() {
    local name saved="BACKUP"
    [[ -f $home/previous/COMPLETE ]] || fail "there is no earlier release to go back to."
    name=$(readlink "$home/previous")
    as_service "$home/$name" config check ||
        fail "the earlier release refuses the configuration. Remove the newer keys and run again."
    [[ ! -f $home/$name/LAST_BACKUP ]] || saved=$(<"$home/$name/LAST_BACKUP")
    switch_to "$name"
    local restore="sudo systemctl stop slopegate; slopegate restore $saved; sudo systemctl start slopegate"
    start_services restart ||
        fail "the daemon did not start: NOTHING IS PATROLLED. If the data is too new for it, run: $restore"
    say "${name#*/} is back, and the data is as it was. To bring the old data back too: $restore"
}

main() {
    read_options "$@"
    home=$root/opt/slopegate config=$root/etc/slopegate/config.toml
    state=$root/var/lib/slopegate backups=$root/var/backups/slopegate
    [[ -n $root$bundle ]] || ((EUID == 0)) || fail "run it with sudo, or try it with --root FOLDER."
    check_python
    if [[ -z $bundle ]]; then
        mkdir -p "$home"
        exec 9>"$home/.lock"
        flock -n 9 || fail "another installer is running."
    fi
    mkdir -p "$root/var/tmp"
    # /tmp is often in RAM, which a small box cannot spare.
    scratch=$(mktemp -d -p "$root/var/tmp" slopegate.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    export TMPDIR=$scratch PIP_DISABLE_PIP_VERSION_CHECK=1
    if [[ -n $bundle ]]; then
        make_bundle "$bundle" "$with_model"
    elif $rollback; then
        roll_back
    else
        if is_bundle; then check_bundle; fi
        install_release
    fi
}

main "$@"
