#!/bin/sh
# Lays out /home/kuscia inside a node's namespaces, and becomes Kuscia. See kuscia.rs.
set -eu

# Kuscia's agent would move every process of the machine into another control group.
mount -t tmpfs -o ro tmpfs /sys/fs/cgroup

# Kuscia rewrites this file to name its own DNS server.
resolver=$(readlink -m /etc/resolv.conf)
case $resolver in /run/*) mkdir -p "${resolver%/*}" && touch "$resolver" ;; esac
echo 'nameserver 127.0.0.1' >resolv.conf
mount --bind resolv.conf "$resolver"

# Kuscia takes its address from an interface of this name, and its node's name from the host's.
ip link add eth0 type bridge
ip address add 10.245.0.1/32 dev eth0
ip link set eth0 up
hostname "$DOMAIN"

home=home/kuscia
tls=$home/var/k3s/server/tls
mkdir -p $home/bin $home/www $home/var/storage/data $tls
cp -RL "$UPSTREAM/crds" "$UPSTREAM/etc" $home
sed -i /forward/d $home/etc/conf/corefile
touch $home/bin/kuscia $home/bin/kubectl
mount --bind -o ro "$UPSTREAM/bin/kuscia" $home/bin/kuscia
mount --bind -o ro "$KUBECTL" $home/bin/kubectl

# What k3s would have written.
cp kubeconfig $home/etc/kubeconfig
cp "$CLUSTER/ca.crt" $tls/server-ca.crt
cp "$CLUSTER/ca.crt" $tls/client-ca.crt
openssl ec -in "$CLUSTER/ca.key" -out $tls/client-ca.key
cp "$CLUSTER/server.crt" $tls/client-admin.crt
cp "$CLUSTER/server.key" $tls/client-admin.key

# Kuscia starts three programs, and waits for a process named k3s and for a page from each of the others.
stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"$home/bin/$1" && chmod +x "$home/bin/$1"; }
stand_in k3s 'while sleep 3600; do :; done'
stand_in envoy 'exec busybox httpd -f -p 127.0.0.1:10000 -h /home/kuscia/www'
stand_in node_exporter 'exec busybox httpd -f -p 127.0.0.1:9100 -h /home/kuscia/www'
echo LIVE >$home/www/ready
touch $home/www/index.html

mount --rbind home /home
cd /home/kuscia
export HOME=/home/kuscia
bin/kuscia init --mode autonomy --domain "$DOMAIN" --runtime runp --protocol NOTLS >etc/conf/kuscia.yaml
bin/kuscia image builtin "$IMAGE"
exec bin/kuscia start --config etc/conf/kuscia.yaml --loglevel-hot-reload=false
