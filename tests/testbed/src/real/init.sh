#!/bin/sh
# The first process of a real node, in new namespaces and in the node's folder. Killing it ends all
# of the node, and its mounts and links go with the namespaces.
# Arguments: the node's name, the last byte of its address, and its image archives.
# Descriptor 3 is the control plane's network namespace.
set -eu
name=$1 host=$2
shift 2

join_network() {
  ip link set lo up
  ip link add eth0 type veth peer name "node$host" netns /proc/self/fd/3
  nsenter --net=/proc/self/fd/3 ip link set "node$host" master nodes up
  nsenter --net=/proc/self/fd/3 ip route add "10.78.$host.0/24" via "10.77.0.$host"
  exec 3<&-
  ip address add "10.77.0.$host/24" dev eth0
  ip link set eth0 up
  ip route add default via 10.77.0.1
}

# Mounted afresh, each hierarchy has the node's own cgroup as its root.
mount_cgroups() {
  version=$(stat --file-system --format %T /sys/fs/cgroup)
  mount -t sysfs -o ro sysfs /sys
  if [ "$version" = cgroup2fs ]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
    controllers=$(sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers)
    echo "$controllers" >/sys/fs/cgroup/cgroup.subtree_control
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    hierarchy=${controllers#name=}
    folder=/sys/fs/cgroup/${hierarchy:-unified}
    mkdir "$folder"
    case $controllers in
    '') mount -t cgroup2 cgroup2 "$folder" ;;
    name=*) mount -t cgroup -o "none,$controllers" cgroup "$folder" ;;
    *) mount -t cgroup -o "$controllers" cgroup "$folder" ;;
    esac
  done </proc/self/cgroup
}

# Only the network's settings belong to a namespace. The kubelet insists on six of the others, so it
# is shown files that have its values already: setupKernelTunables in
# https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/cm/container_manager_linux.go
protect_sysctls() {
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    sysctl=/proc/sys/${setting%=*}
    [ -e "$sysctl" ] || continue
    echo "${setting#*=}" >"/run/${sysctl##*/}"
    mount --bind "/run/${sysctl##*/}" "$sysctl"
  done
}

echo "$name" >/proc/sys/kernel/hostname
join_network
# Without --no-mtab this would create the machine's /run/mount.
mount --no-mtab -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/lib
mkdir log
mount --bind log /var/log
mount_cgroups
protect_sysctls
# unshare has cut these mounts off from the machine's, so they are shared with the node's pods only.
mount --make-rshared /

containerd --config containerd.toml >log/containerd.log 2>&1 &
kube-proxy --config kube-proxy.json >log/kube-proxy.log 2>&1 &
for archive; do
  ctr --connect-timeout 60s --namespace k8s.io images import "$archive"
done
# The shell stays, to reap orphans, and the node ends if its kubelet does.
kubelet --config kubelet.json --kubeconfig kubeconfig --node-ip "10.77.0.$host" \
  --node-labels "$NODE_LABELS" >log/kubelet.log 2>&1 &
wait $!
