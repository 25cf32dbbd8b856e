# Makes a Debian machine an engine. Root runs it, as often as need be, with the packages as its arguments.
set -eu

missing=
for package; do
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
if [ -n "$missing" ]; then
	export DEBIAN_FRONTEND=noninteractive
	dpkg --configure -a </dev/null # in case an earlier try was interrupted
	apt-get -o DPkg::Lock::Timeout=300 update </dev/null
	# shellcheck disable=SC2086
	apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing </dev/null
	apt-get clean
fi
systemctl disable containerd 2>/dev/null || true # the engine starts its own

# The engine's user has no sudo. Her systemd is always up, and gives the sandboxes their cgroups.
id belay >/dev/null 2>&1 || useradd --create-home belay
mkdir -p /var/lib/systemd/linger /usr/local/lib/belay
touch /var/lib/systemd/linger/belay
[ ! -d /run/systemd/system ] || loginctl enable-linger belay
echo 'z /dev/fuse 0666' >/etc/tmpfiles.d/belay.conf
[ ! -e /dev/fuse ] || chmod 0666 /dev/fuse

cat >/usr/local/bin/belay-engine <<'END'
#!/bin/sh
# In a machine that has only just started, the user's systemd is a moment behind.
for _ in $(seq 100); do
	[ -S "/run/user/$(id -u)/bus" ] && break
	sleep 0.1
done
exec /usr/local/lib/belay/belay engine serve
END
chmod 755 /usr/local/bin/belay-engine
