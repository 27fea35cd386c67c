import json

from documents.document_builders import xlsx

RANDOM = "Zq8x" * 9
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


def test_no_credential_reaches_the_index(folder):
    folder.write("a.md", f"# Deploy with token={RANDOM}\n\n{BEGIN}\n" + f"{RANDOM}\n" * 60 + END)
    folder.write("b.jsonl", json.dumps({"title": f"token={RANDOM}", "text": f'deploy password="{RANDOM}"'}))
    folder.write("c.html", f"<title>token={RANDOM}</title><p>deploy password=<b>{RANDOM}</b></p>")
    found = folder.search("deploy", 99)
    assert {passage.source for passage in found} == {"a.md", "b.jsonl", "c.html"}
    assert RANDOM not in repr(found)
    assert folder.search(RANDOM) == []


def test_the_names_may_stand_under_a_row_of_merged_cells(folder):
    folder.write("a.csv", "Login,,Person\nuser,password,age\nann,swordfish,3")
    assert folder.search("ann")[0].text == "Login,,Person\nuser,password,age\nann,[masked],3"


def test_a_column_of_credentials_is_masked(folder):
    folder.write("a.csv", 'Users;;\nuser;"Password";token\n"ann;\nlee";swordfish;BTC\n;"a;""b";ETH\nbob;;')
    folder.write("b.xlsx", xlsx({"Keys": {"B1": ["user", "API key", "age"], "B2": ["ann", "swordfish", 3]}}))
    assert {passage.source: passage.text for passage in folder.search("ann")} == {
        "a.csv": 'Users;;\nuser;"Password";token\n"ann;\nlee";[masked];BTC\n;[masked];ETH\nbob;;',
        "b.xlsx": " | user | API key | age\n | ann | [masked] | 3",
    }
