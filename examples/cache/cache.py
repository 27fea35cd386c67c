"""Keeps the results of slow lookups."""


class Cache:
    def __init__(self, store, namespace):
        self.store = store  # several caches may share one
        self.namespace = namespace

    def key(self, user, name):
        return f"{self.namespace}:{name}"

    def get(self, user, name, load):
        key = self.key(user, name)
        if key not in self.store:
            self.store[key] = load(user, name)
        return self.store[key]
