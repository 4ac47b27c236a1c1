#!/usr/bin/env bash
# Fails if `go generate` changes a file. Uncommitted work does not count as a change.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { find . -type f -not -path './.git/*' -not -path './.tools/*' -not -path './bin/*' -exec cksum {} + | sort -k 3; }

before=$(checksums)
go generate ./...
if ! changed=$(diff <(echo "$before") <(checksums)); then
	echo "These files were out of date. They are now written afresh, so commit them:" >&2
	awk '/^[<>]/ { print "  " $4 }' <<<"$changed" | sort -u >&2
	exit 1
fi
