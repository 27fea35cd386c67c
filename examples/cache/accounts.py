"""What each user sees when they sign in."""

from cache import Cache


class Accounts:
    def __init__(self, database):
        store = {}
        self.database = database
        self.profiles = Cache(store, "profile")
        self.settings = Cache(store, "setting")

    def profile(self, user, name):
        return self.profiles.get(user, name, self.load)

    def setting(self, user, name):
        return self.settings.get(user, name, self.load)

    def load(self, user, name):
        return self.database.read(user, name)
