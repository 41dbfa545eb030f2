"""The tests in guest/ run only inside a virtual machine, which is not given this file."""

collect_ignore = ["guest"]
