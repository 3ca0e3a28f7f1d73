"""The three ways to reach Redis: a single server, through Sentinel, and a cluster. `urls.connect` picks one."""
