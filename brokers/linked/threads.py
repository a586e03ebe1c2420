from accounts.threads import Threads

# In the orders worker. A broker that hangs takes these threads, and none that a paper order needs.
broker_threads = Threads(32, "broker call")
