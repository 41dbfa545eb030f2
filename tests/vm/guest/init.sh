#!/bin/busybox sh
# shellcheck shell=dash
# The first process of a virtual machine: runs /command, prints its status and powers off.
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/tmp PYTHONPATH=/project/tests:/project/tests/vm/guest
# release_thread switches 40,000 times a second, which is slow to emulate.
export NPU_SIM_EMULATED=1 NPU_SIM_RELEASE_THREAD=0
/bin/busybox mkdir -p /proc /sys /tmp
/bin/busybox --install -s /bin
ln -s /bin/busybox /usr/bin/env
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm /dev/pts
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /tmp
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
ip link set lo up
for module in /fuse.ko /cuse.ko; do
	[ ! -f $module ] || insmod $module
done
if grep -qw bare /proc/cmdline; then
	mount -t tmpfs tmpfs /sys/kernel/btf
	# shellcheck disable=SC3045 # busybox has it
	ulimit -l 64
fi
# Before 5.4, getrandom waits for interrupts that a guest with no devices never gets.
if [ "$(cat /proc/sys/kernel/random/entropy_avail)" -lt 128 ]; then
	python3 -ISc 'import fcntl; RNDADDENTROPY = 0x40085203
fcntl.ioctl(open("/dev/random"), RNDADDENTROPY, (512).to_bytes(4, "little") * 2 + bytes(512))'
fi

# No job starts in the first seconds of a real host's clock. Idle time costs nothing here.
sleep 5
echo "guest kernel: $(uname -rm), $(awk '/^KernelPageSize/ { print $2; exit }' /proc/self/smaps)K pages"
cd /project && /bin/sh /command
echo "guest status: $?, taint: $(cat /proc/sys/kernel/tainted)"
poweroff -f
