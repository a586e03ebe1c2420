"""The code inside the sandbox. It needs only the standard library, and starts quickly.

The agent shares this process and can alter any of it, so only the kernel's restrictions and
the host's checks protect anything. The rest is here to give clear messages.
"""
