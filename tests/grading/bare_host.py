"""Run a command as on a kernel that lacks some features: python bare_host.py landlock,namespaces COMMAND…"""

import errno
import os
import sys

import pyseccomp as seccomp

CALLS = {"landlock": ["landlock_create_ruleset"], "namespaces": ["unshare", "setns"], "seccomp": ["seccomp"]}
PR_SET_SECCOMP = 22

features = sys.argv[1].split(",")
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for feature in features:
    for name in CALLS[feature]:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), name)
if "seccomp" in features:
    rules.add_rule(seccomp.ERRNO(errno.EINVAL), "prctl", seccomp.Arg(0, seccomp.EQ, PR_SET_SECCOMP))
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
