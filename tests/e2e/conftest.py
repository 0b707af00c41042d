pytest_plugins = ["support.binary", "support.servers", "support.stores", "support.web", "support.wheels"]
