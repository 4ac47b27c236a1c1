#!/usr/bin/env bash
# Installs, as root on Debian, the system packages that the tests need.
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
export DEBIAN_FRONTEND=noninteractive

apt-get update -qq
apt-get install -qq --no-install-recommends --no-upgrade \
	make gcc libc6-dev curl iproute2 util-linux python3-pip \
	chromium \
	buildah containernetworking-plugins nftables iptables conntrack >/dev/null

# Unpacked, not installed: the package would start a service.
if ! command -v containerd >/dev/null && [ ! -x "$tools/bin/containerd" ]; then
	mkdir -p "$tools/containerd" "$tools/bin"
	cd "$tools/containerd"
	apt-get download -qq containerd
	dpkg --extract containerd_*.deb .
	rm containerd_*.deb
	ln -sf "$PWD"/usr/bin/{containerd,ctr,containerd-shim-runc-v2} "$tools/bin/"
fi
