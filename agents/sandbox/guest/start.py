"""The sandbox's entry point: `start.py PROJECT_ROOT REQUEST_FD REPLY_FD`."""

import sys

if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    from agents.sandbox.guest.serve import serve

    del sys.path[0]
    requests, replies = int(sys.argv[2]), int(sys.argv[3])
    sys.argv[:] = ["agent.py"]
    serve(requests, replies)
