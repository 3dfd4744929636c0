#!/bin/sh
# Hands Prometheus the center's token, and Grafana a random password that is made once.
# Each goes into a volume that only its reader mounts, so neither sees the center's keys.
set -eu
data=$1 for_prometheus=$2 for_grafana=$3

install -m 644 "$data/token" "$for_prometheus/token"
if [ ! -s "$for_grafana/password" ]; then
    password=$(head -c 18 /dev/urandom | base64)
    echo "$password" >"$for_grafana/password"
    chmod 644 "$for_grafana/password"
fi
