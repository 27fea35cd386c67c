import unittest

from accounts import Accounts


class Database:
    reads = 0

    def read(self, user, name):
        self.reads += 1
        return f"{name} of {user}"


class AccountsTest(unittest.TestCase):
    def test_each_user_gets_their_own_value(self):
        accounts = Accounts(Database())
        self.assertEqual(accounts.profile("user1", "email"), "email of user1")
        self.assertEqual(accounts.profile("user2", "email"), "email of user2")

    def test_a_repeat_is_served_from_the_cache(self):
        accounts = Accounts(database := Database())
        accounts.setting("user1", "theme")
        accounts.setting("user1", "theme")
        self.assertEqual(database.reads, 1)
